#include "runner/confine/profile.h"

#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "runner/confine/toolchains.h"
#include "runner/disk/disk.h"
#include "runner/disk/os/file.h"
#include "runner/os/system.h"
#include "runner/process/environment.h"
#include "workspace/path.h"
#include "workspace/walk.h"
#include "workspace/workspace.h"

enum { KEEP_UNUSED_SECONDS = 30 * 24 * 60 * 60 };

/* POSIX semaphores live here, and Python's multiprocessing needs them. */
#define SHARED_MEMORY "/dev/shm"

/* These lead to the real home folder, or to sockets that are out of reach. */
static const char *const unusable_variables[] = {
    "XDG_CACHE_HOME",  "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME",
    "XDG_RUNTIME_DIR", "SSH_AUTH_SOCK",   "TMP",           "TEMP",
};

static void on_finding(void *ruleset, const char *path, enum survey_finding finding) {
  if (finding == SURVEY_OPEN) ruleset_allow(ruleset, path, GRANT_READ);
  if (finding == SURVEY_MIXED) ruleset_watch(ruleset, path);
}

/* The folder above is not granted, so a command cannot put a link in this one's place. */
static bool add_private_folder(struct profile *profile, const char *scratch, const char *name,
                               const char *variable, struct error *error) {
  char *path = string_format("%s/%s", scratch, name);
  bool made = disk_make_folders(path, error);
  ruleset_allow(profile->ruleset, path, GRANT_WRITE);
  environment_set(profile->changes, variable, path);
  free(path);
  return made;
}

bool profile_init(struct profile *profile, const struct boundary *boundary, const char *scratch,
                  const char *git_config, const cJSON *env, struct error *error) {
  *profile = (struct profile){.root = string_copy(boundary->root),
                              .ruleset = ruleset_new(error),
                              .changes = cJSON_CreateObject()};
  if (!profile->ruleset || !add_private_folder(profile, scratch, "home", "HOME", error) ||
      !add_private_folder(profile, scratch, "tmp", "TMPDIR", error)) {
    profile_fini(profile);
    return false;
  }
  char *git_config_path = string_format("%s/home/.gitconfig", scratch);
  if (*git_config) disk_create(git_config_path, git_config);
  free(git_config_path);
  /* As root, tar would fail on restoring owners, which takes a capability. */
  environment_set(profile->changes, "TAR_OPTIONS", "--no-same-owner");

  ruleset_allow(profile->ruleset, boundary->root, GRANT_WRITE);
  if (boundary_zone(boundary, SHARED_MEMORY) != ZONE_PROTECTED &&
      !boundary_holds_protected(boundary, SHARED_MEMORY))
    ruleset_allow(profile->ruleset, SHARED_MEMORY, GRANT_WRITE);
  workspace_survey(boundary, on_finding, profile->ruleset);
  toolchains_allow(profile->ruleset, boundary, env, profile->changes);
  return true;
}

void profile_fini(struct profile *profile) {
  if (profile->ruleset) ruleset_free(profile->ruleset);
  cJSON_Delete(profile->changes);
  free(profile->root);
  *profile = (struct profile){0};
}

bool profile_is_current(const struct profile *profile, const struct boundary *boundary) {
  return profile->ruleset && strcmp(profile->root, boundary->root) == 0 &&
         ruleset_is_current(profile->ruleset);
}

void profile_adjust_environment(const struct profile *profile, cJSON *env) {
  for (size_t i = 0; i < COUNT_OF(unusable_variables); i++)
    environment_set(env, unusable_variables[i], NULL);
  const cJSON *change;
  cJSON_ArrayForEach (change, profile->changes)
    environment_set(env, change->string, change->valuestring);
}

static int64_t now_seconds(void) {
  return (int64_t)(clock_wall_ms() / 1000);
}

char *scratch_use(const char *state_folder, const char *conversation) {
  char *path = string_format("%s/scratch/%s", state_folder, conversation);
  struct place place;
  place_find(&place, path, KEEP_LAST_LINK, NULL);
  if (!place.problem)
    file_set_modified(place.folder, place.name, (struct file_time){.seconds = now_seconds()});
  place_fini(&place);
  return path;
}

void scratch_remove_unused(const char *state_folder) {
  char *all = path_join(state_folder, "scratch");
  cJSON *names = disk_list(all), *name;
  cJSON_ArrayForEach (name, names) {
    char *path = path_join(all, name->valuestring);
    struct place place;
    place_find(&place, path, KEEP_LAST_LINK, NULL);
    if (!place.problem && place.entry.modified.seconds + KEEP_UNUSED_SECONDS < now_seconds())
      disk_remove(path);
    place_fini(&place);
    free(path);
  }
  cJSON_Delete(names);
  free(all);
}
