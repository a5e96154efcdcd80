/* The system's means of confinement. A ruleset denies all that it does not allow. */
#pragma once

#include "core/error.h"

enum grant {
  GRANT_READ,  /* and execute */
  GRANT_WRITE, /* and all else */
};

struct ruleset;

/* It starts with what every program needs: harmless devices, facts about processes, and the names
 * in folders. Returns NULL with UNSUPPORTED where the system cannot confine. */
struct ruleset *ruleset_new(struct error *);
void ruleset_free(struct ruleset *);

/* Allows a real path and all below it. A path that is missing or is a link is left out. */
void ruleset_allow(struct ruleset *, const char *path, enum grant);
/* Notes that the rules depend on which entries this folder has. Call it before listing them. */
void ruleset_watch(struct ruleset *, const char *folder);
/* False once a watched folder has changed, or a writable one has been replaced. */
bool ruleset_is_current(const struct ruleset *);

/* A descriptor to attach to a spec, or -1 with an error. */
int ruleset_share(const struct ruleset *, struct error *);
/* Confines this process for good. `terminal` is -1, or a terminal that the ruleset allows from now
 * on. Safe after vfork(). On failure, errno is set. */
bool ruleset_enforce(int descriptor, int terminal);
