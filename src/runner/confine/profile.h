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

/* `scratch` is where its private folders go. */
bool profile_init(struct profile *, const struct boundary *, const char *scratch, const cJSON *env,
                  struct error *);
/* Leaves it all zeroes, for which this is harmless. */
void profile_fini(struct profile *);

bool profile_is_current(const struct profile *, const struct boundary *);
void profile_adjust_environment(const struct profile *, cJSON *env);
