/* The system's means of confinement. A ruleset denies all that it does not allow. */
#pragma once

#include <stdint.h>

#include "core/error.h"
#include "runner/process/os/ipc.h"

enum grant {
  GRANT_READ,  /* and execute */
  GRANT_WRITE, /* and all else */
};

struct ruleset;

/* It starts with what every program needs: harmless devices, facts about processes, and the names
 * in folders. Returns NULL with UNSUPPORTED where the system cannot confine. */
struct ruleset *ruleset_new(struct error *);
bool ruleset_can_refuse_ports(void);
/* Allows all but TCP connections to that port, on any host. Returns NULL with an error. */
struct ruleset *ruleset_new_without_port(uint16_t port, struct error *);
void ruleset_free(struct ruleset *);

/* Allows a real path and all below it. A path that is missing or is a link is left out. */
void ruleset_allow(struct ruleset *, const char *path, enum grant);
/* Notes that the rules depend on which entries this folder has. Call it before listing them. */
void ruleset_watch(struct ruleset *, const char *folder);
/* False once a watched folder has changed, or a writable one has been replaced. */
bool ruleset_is_current(const struct ruleset *);

/* Adds it to the rulesets of a spec: first the one for files, then perhaps one for ports. */
bool ruleset_share(const struct ruleset *, struct descriptors *rulesets, struct error *);
/* Confines this process for good. `terminal` is -1, or a terminal that the first allows from now
 * on. Safe after vfork(). On failure, errno is set. */
bool ruleset_enforce(const struct descriptors *rulesets, int terminal);
/* The same, and it also refuses the network, signals and all else that could change something. */
bool ruleset_enforce_read_only(const struct descriptors *rulesets);

/* From now on no program that this thread starts gains a privilege, as through setuid. Safe after
 * vfork(). On failure, errno is set. */
bool privileges_forbid_new(void);
