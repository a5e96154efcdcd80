#include "runner/confine/profile.h"

#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "runner/confine/scratch.h"
#include "runner/confine/settings.h"
#include "runner/confine/toolchains.h"
#include "runner/disk/disk.h"
#include "runner/process/environment.h"
#include "workspace/path.h"
#include "workspace/workspace.h"

/* POSIX semaphores live here, and Python's multiprocessing needs them. */
#define SHARED_MEMORY "/dev/shm"

/* These lead to folders and sockets that are out of reach. */
static const char *const unusable_variables[] = {"XDG_RUNTIME_DIR", "SSH_AUTH_SOCK", "TMP", "TEMP"};
/* These would lead out of a private home. */
static const char *const home_variables[] = {"XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME",
                                             "XDG_STATE_HOME"};

/* What was installed into the private home stays in use beside the account's HOME. */
static const struct {
  const char *variable, *folder, *sign;
} installed[] = {{"PYTHONUSERBASE", ".local", ".local/lib"},
                 {"XDG_CACHE_HOME", ".cache", ".cache"}};

static void on_finding(void *ruleset, const char *path, enum survey_finding finding) {
  if (finding == SURVEY_OPEN) ruleset_allow(ruleset, path, GRANT_READ);
  if (finding == SURVEY_MIXED) ruleset_watch(ruleset, path);
}

static bool stand_in_for_home(struct profile *profile, const struct boundary *boundary,
                              const char *scratch, const cJSON *env, struct error *error) {
  struct opener opener;
  opener_init(&opener, profile->ruleset, boundary);
  bool furnished =
      scratch_furnish(&opener, scratch, env, profile->changes, profile->redirects, error);
  if (furnished) {
    settings_carry_over(&opener, scratch, env, profile->redirects);
    toolchains_allow(&opener, env, profile->changes);
  }
  opener_fini(&opener);
  return furnished;
}

bool profile_init(struct profile *profile, const struct boundary *boundary, const char *scratch,
                  const char *git_config, const cJSON *env, struct error *error) {
  *profile = (struct profile){.root = string_copy(boundary->root),
                              .ruleset = ruleset_new(error),
                              .private_home = path_join(scratch, "home"),
                              .changes = cJSON_CreateObject(),
                              .redirects = cJSON_CreateObject()};
  if (!profile->ruleset || !stand_in_for_home(profile, boundary, scratch, env, error)) {
    profile_fini(profile);
    return false;
  }
  char *git_config_path = path_join(profile->private_home, ".gitconfig");
  if (*git_config) disk_create(git_config_path, git_config);
  free(git_config_path);
  environment_set(profile->redirects, "PRIVATE_HOME", profile->private_home);
  /* As root, tar would fail on restoring owners, which takes a capability. */
  environment_set(profile->changes, "TAR_OPTIONS", "--no-same-owner");
  /* Node would greet with an error about its file in the home folder. */
  environment_set(profile->redirects, "NODE_REPL_HISTORY", "");

  ruleset_allow(profile->ruleset, boundary->root, GRANT_WRITE);
  if (boundary_zone(boundary, SHARED_MEMORY) != ZONE_PROTECTED &&
      !boundary_holds_protected(boundary, SHARED_MEMORY))
    ruleset_allow(profile->ruleset, SHARED_MEMORY, GRANT_WRITE);
  workspace_survey(boundary, on_finding, profile->ruleset);
  return true;
}

void profile_fini(struct profile *profile) {
  if (profile->ruleset) ruleset_free(profile->ruleset);
  cJSON_Delete(profile->changes);
  cJSON_Delete(profile->redirects);
  free(profile->private_home);
  free(profile->root);
  *profile = (struct profile){0};
}

bool profile_is_current(const struct profile *profile, const struct boundary *boundary) {
  return profile->ruleset && strcmp(profile->root, boundary->root) == 0 &&
         ruleset_is_current(profile->ruleset);
}

static void apply(const cJSON *changes, cJSON *env) {
  const cJSON *change;
  cJSON_ArrayForEach (change, changes) environment_set(env, change->string, change->valuestring);
}

/* `env` has the machine's own choices, which win. */
static cJSON *find_installed(const char *home, const cJSON *env) {
  cJSON *found = cJSON_CreateObject();
  for (size_t i = 0; i < COUNT_OF(installed); i++) {
    char *sign = path_join(home, installed[i].sign), *folder = path_join(home, installed[i].folder);
    if (!json_member(env, installed[i].variable) && disk_exists(sign))
      environment_set(found, installed[i].variable, folder);
    free(folder);
    free(sign);
  }
  return found;
}

void profile_adjust_environment(const struct profile *profile, bool keeps_account_home,
                                cJSON *env) {
  for (size_t i = 0; i < COUNT_OF(unusable_variables); i++)
    environment_set(env, unusable_variables[i], NULL);
  apply(profile->changes, env);
  if (keeps_account_home) {
    cJSON *found = find_installed(profile->private_home, env);
    apply(profile->redirects, env);
    apply(found, env);
    cJSON_Delete(found);
    return;
  }
  for (size_t i = 0; i < COUNT_OF(home_variables); i++)
    environment_set(env, home_variables[i], NULL);
  environment_set(env, "HOME", profile->private_home);
}
