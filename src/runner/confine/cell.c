#include "runner/confine/cell.h"

#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "runner/commands/disk.h"
#include "runner/commands/environment.h"
#include "runner/confine/toolchains.h"
#include "workspace/workspace.h"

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
static bool add_private_folder(struct cell *cell, const char *scratch, const char *name,
                               const char *variable, struct error *error) {
  char *path = string_format("%s/%s", scratch, name);
  bool made = disk_make_folders(path, error);
  ruleset_allow(cell->ruleset, path, GRANT_WRITE);
  environment_set(cell->changes, variable, path);
  free(path);
  return made;
}

bool cell_init(struct cell *cell, const struct boundary *boundary, const char *scratch,
               const char *git_config, const cJSON *env, struct error *error) {
  *cell = (struct cell){.root = string_copy(boundary->root),
                        .ruleset = ruleset_new(error),
                        .changes = cJSON_CreateObject()};
  if (!cell->ruleset || !add_private_folder(cell, scratch, "home", "HOME", error) ||
      !add_private_folder(cell, scratch, "tmp", "TMPDIR", error)) {
    cell_fini(cell);
    return false;
  }
  char *git_config_path = string_format("%s/home/.gitconfig", scratch);
  if (*git_config) disk_create(git_config_path, git_config);
  free(git_config_path);
  /* As root, tar would fail on restoring owners, which takes a capability. */
  environment_set(cell->changes, "TAR_OPTIONS", "--no-same-owner");

  ruleset_allow(cell->ruleset, boundary->root, GRANT_WRITE);
  if (boundary_zone(boundary, SHARED_MEMORY) != ZONE_PROTECTED &&
      !boundary_holds_protected(boundary, SHARED_MEMORY))
    ruleset_allow(cell->ruleset, SHARED_MEMORY, GRANT_WRITE);
  workspace_survey(boundary, on_finding, cell->ruleset);
  toolchains_allow(cell->ruleset, boundary, env, cell->changes);
  return true;
}

void cell_fini(struct cell *cell) {
  if (cell->ruleset) ruleset_free(cell->ruleset);
  cJSON_Delete(cell->changes);
  free(cell->root);
  *cell = (struct cell){0};
}

bool cell_is_current(const struct cell *cell, const struct boundary *boundary) {
  return cell->ruleset && strcmp(cell->root, boundary->root) == 0 &&
         ruleset_is_current(cell->ruleset);
}

void cell_adjust_environment(const struct cell *cell, cJSON *env) {
  for (size_t i = 0; i < COUNT_OF(unusable_variables); i++)
    environment_set(env, unusable_variables[i], NULL);
  const cJSON *change;
  cJSON_ArrayForEach (change, cell->changes)
    environment_set(env, change->string, change->valuestring);
}
