#include "runner/confine/read_only.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "runner/confine/os/ruleset.h"
#include "runner/confine/os/usage.h"
#include "runner/disk/disk.h"
#include "runner/disk/recursive.h"
#include "runner/os/system.h"
#include "runner/process/environment.h"
#include "runner/process/os/shell.h"
#include "runner/process/query.h"
#include "workspace/path.h"
#include "workspace/walk.h"
#include "workspace/workspace.h"

enum {
  MAX_MEMORY_BYTES = 512 * 1024 * 1024,
  MAX_THREADS = 256,
  MAX_SCRATCH_BYTES = 512 * 1024 * 1024,
  MAX_SCRATCH_ENTRIES = 4096,
  ABANDONED_MS = 10 * READ_ONLY_TIMEOUT_MS,
};

/* Any user may open its own process's name for writing, unless it is confined. A shell that was
 * built for another processor gets no system call, and prints nothing. */
static const char probe_script[] = "(: >>/proc/self/comm) 2>/dev/null || echo read-only";

/* The others may hold secrets, which no read tool could get. */
static const char *const kept_variables[] = {
    "PATH",
    "HOME",
    "PWD",
    "USER",
    "LOGNAME",
    "SHELL",
    "TERM",
    "TZ",
    "LANG",
    "LANGUAGE",
    "PAGER",
    "GIT_PAGER",
    "GIT_CEILING_DIRECTORIES",
    "PYTHONUNBUFFERED",
    "LD_LIBRARY_PATH",
};

static const char *const scratch_variables[] = {"TMPDIR", "XDG_CACHE_HOME", "XDG_CONFIG_HOME"};

/* A pattern such as "*.pem" could match in any folder, so none could be opened, not even /bin. */
static bool hides_everything(const struct workspace *workspace) {
  struct boundary boundary = workspace_boundary(workspace, NULL);
  bool hides = boundary_match_patterns(&boundary, "/").at_any_depth;
  boundary_fini(&boundary);
  return hides;
}

void read_only_probe(const struct session *session, struct dispatcher *dispatcher, const cJSON *env,
                     struct error *problem) {
  if (json_bool(session->settings, "isolated", false)) {
    error_set(problem, FAIL_UNSUPPORTED, "run a read-only command: a sandbox has none");
    return;
  }
  if (hides_everything(session->workspace)) {
    error_set(problem, FAIL_UNSUPPORTED,
              "run a read-only command: protectedPaths has a name that counts in every folder");
    return;
  }
  struct ruleset *ruleset = ruleset_new(problem);
  if (!ruleset) return;
  ruleset_allow(ruleset, "/", GRANT_READ);
  struct error error = {0};
  struct descriptors rulesets = {0};
  bool shared = ruleset_share(ruleset, &rulesets, &error);
  ruleset_free(ruleset);

  char *answer = shared ? query_read_only(dispatcher, env, probe_script, rulesets, &error) : NULL;
  if (!answer || strcmp(answer, "read-only\n") != 0)
    error_set_reason(problem, FAIL_UNSUPPORTED, "confine.failed", "run a read-only command: %s",
                     answer ? "a trial had the wrong result" : error.message);
  free(answer);
}

static bool is_kept(const char *name) {
  for (size_t i = 0; i < COUNT_OF(kept_variables); i++)
    if (strcmp(name, kept_variables[i]) == 0) return true;
  return strncmp(name, "LC_", strlen("LC_")) == 0;
}

static bool is_hidden(const struct boundary *boundary, const char *folder) {
  if (*folder != '/') return false;
  struct place place;
  place_find(&place, folder, FOLLOW_LAST_LINK, NULL);
  bool hidden = !place.problem && boundary_zone(boundary, place.path) == ZONE_PROTECTED;
  place_fini(&place);
  return hidden;
}

/* A lookup would stop with an error at a program in a protected folder. */
static void narrow_path(const struct boundary *boundary, cJSON *env) {
  cJSON *folders = shell_split_path(json_string(env, "PATH", ""));
  for (cJSON *folder = folders->child, *next; folder; folder = next) {
    next = folder->next;
    if (is_hidden(boundary, folder->valuestring))
      cJSON_Delete(cJSON_DetachItemViaPointer(folders, folder));
  }
  char *path = shell_join_path(folders);
  environment_set(env, "PATH", path);
  free(path);
  cJSON_Delete(folders);
}

/* HOME stays the real one, so that `du ~` tells the truth. */
static void narrow_environment(const struct boundary *boundary, const char *scratch, cJSON *env) {
  for (cJSON *variable = env->child, *next; variable; variable = next) {
    next = variable->next;
    if (!is_kept(variable->string)) cJSON_Delete(cJSON_DetachItemViaPointer(env, variable));
  }
  narrow_path(boundary, env);
  for (size_t i = 0; i < COUNT_OF(scratch_variables); i++)
    environment_set(env, scratch_variables[i], scratch);
  /* To git, a ~/.gitconfig that it cannot read is fatal. */
  environment_set(env, "GIT_CONFIG_GLOBAL", "/dev/null");
  environment_set(env, "GIT_OPTIONAL_LOCKS", "0");
}

/* Each name starts with its time. A runner that was killed leaves such a folder. */
static void remove_abandoned(const char *all) {
  cJSON *names = disk_list(all), *name;
  cJSON_ArrayForEach (name, names) {
    if (strtoull(name->valuestring, NULL, 10) + ABANDONED_MS > clock_wall_ms()) continue;
    char *path = path_join(all, name->valuestring);
    disk_remove(path);
    free(path);
  }
  cJSON_Delete(names);
}

/* On a full disk the folder may stay missing. That is when `df` and `du` are needed most. */
static char *make_scratch(const struct workspace *workspace) {
  char *all = path_join(workspace_state_folder(workspace), "read-only");
  remove_abandoned(all);
  uint32_t number = 0;
  random_u32(&number);
  char *path = string_format("%s/%" PRIu64 "-%08" PRIx32, all, clock_wall_ms(), number);
  struct error ignored = {0};
  if (workspace_restore_state(workspace, &ignored)) disk_make_folders(path, &ignored);
  free(all);
  return path;
}

static void on_finding(void *ruleset, const char *path, enum survey_finding finding) {
  if (finding == SURVEY_OPEN) ruleset_allow(ruleset, path, GRANT_READ);
}

bool read_only_apply(const struct session *session, const struct boundary *boundary,
                     struct message *spec, struct error *error) {
  struct ruleset *ruleset = ruleset_new(error);
  if (!ruleset) return false;
  char *scratch = make_scratch(session->workspace);
  cJSON_AddStringToObject(spec->fields, "readOnly", scratch);
  narrow_environment(boundary, scratch, cJSON_GetObjectItemCaseSensitive(spec->fields, "env"));
  ruleset_allow(ruleset, scratch, GRANT_WRITE);
  free(scratch);

  workspace_survey_root(boundary, on_finding, ruleset);
  workspace_survey(boundary, on_finding, ruleset);
  bool shared = ruleset_share(ruleset, &spec->descriptors, error);
  ruleset_free(ruleset);
  return shared;
}

void read_only_clean_up(const struct message *spec) {
  const char *scratch = json_string(spec->fields, "readOnly", NULL);
  if (scratch) disk_remove(scratch);
}

bool read_only_enforce(const struct descriptors *rulesets, int terminal) {
  (void)terminal;
  return usage_limit_each(MAX_MEMORY_BYTES, MAX_SCRATCH_BYTES, MAX_THREADS) &&
         ruleset_enforce_read_only(rulesets);
}

struct tally {
  uint64_t bytes, entries;
};

static bool is_over(const struct tally *tally) {
  return tally->bytes >= MAX_SCRATCH_BYTES || tally->entries > MAX_SCRATCH_ENTRIES;
}

static int count_entry(void *context, const struct tree_entry *found) {
  struct tally *tally = context;
  struct entry entry;
  if (folder_stat(found->folder, found->name, &entry) == 0) tally->bytes += entry.size;
  tally->entries++;
  return is_over(tally) ? EFBIG : 0;
}

const char *read_only_check_limits(const char *scratch) {
  struct usage usage = usage_measure();
  if (usage.threads > MAX_THREADS) return "processes";
  if (usage.memory_bytes > MAX_MEMORY_BYTES) return "memory";
  struct tally tally = {.bytes = usage.unnamed_bytes};
  if (*scratch) {
    struct place place;
    place_find(&place, scratch, KEEP_LAST_LINK, NULL);
    if (!place.problem)
      walk_tree(NULL, place.folder, place.name, &(struct tree_visitor){count_entry, &tally}, NULL);
    place_fini(&place);
  }
  return is_over(&tally) ? "scratch" : NULL;
}
