/* One conversation's confinement: its ruleset, its private folders, and the environment for them.
 */
#pragma once

#include "core/json.h"
#include "runner/confine/os/ruleset.h"
#include "workspace/boundary.h"

struct cell {
  char *root;
  struct ruleset *ruleset;
  cJSON *changes; /* to the environment */
};

/* `scratch` is the folder for its private HOME and TMPDIR; a new home gets `git_config`. */
bool cell_init(struct cell *, const struct boundary *, const char *scratch, const char *git_config,
               const cJSON *env, struct error *);
/* Leaves it all zeroes, for which this is harmless. */
void cell_fini(struct cell *);

bool cell_is_current(const struct cell *, const struct boundary *);
void cell_adjust_environment(const struct cell *, cJSON *env);
