/* One conversation's confinement: its ruleset, its private folders, and the environment for them.
 */
#pragma once

#include "core/json.h"
#include "runner/confine/os/ruleset.h"
#include "workspace/boundary.h"

struct profile {
  char *root;
  struct ruleset *ruleset;
  char *private_home;
  cJSON *changes;   /* to the environment */
  cJSON *redirects; /* more of them, for a command that keeps the account's HOME */
};

/* `scratch` is where its private folders go. A new private home gets `git_config`. */
bool profile_init(struct profile *, const struct boundary *, const char *scratch,
                  const char *git_config, const cJSON *env, struct error *);
/* Leaves it all zeroes, for which this is harmless. */
void profile_fini(struct profile *);

bool profile_is_current(const struct profile *, const struct boundary *);
void profile_adjust_environment(const struct profile *, bool keeps_account_home, cJSON *env);
