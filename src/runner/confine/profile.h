/* One conversation's confinement: its ruleset, its private folders, and the environment for them.
 */
#pragma once

#include "core/json.h"
#include "runner/confine/os/ruleset.h"
#include "workspace/boundary.h"

struct profile {
  char *root;
  struct ruleset *ruleset;
  cJSON *changes; /* to the environment */
};

/* `scratch` is the folder for its private HOME and TMPDIR; a new home gets `git_config`. */
bool profile_init(struct profile *, const struct boundary *, const char *scratch,
                  const char *git_config, const cJSON *env, struct error *);
/* Leaves it all zeroes, for which this is harmless. */
void profile_fini(struct profile *);

bool profile_is_current(const struct profile *, const struct boundary *);
void profile_adjust_environment(const struct profile *, cJSON *env);

/* The conversation's `scratch` in the state folder, which now counts as used. Release it with
 * free(). */
char *scratch_use(const char *state_folder, const char *conversation);
/* Removes those of conversations that have long been silent. */
void scratch_remove_unused(const char *state_folder);
