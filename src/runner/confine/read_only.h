/* Commands that can change nothing. Nothing parses them: Landlock guards the files, and a seccomp
 * filter allows only listed system calls. The runner prepares each, and its supervisor enforces the
 * rules and watches the limits. A sandbox has none, since code in it can replace the runner.
 *
 * Such a command can still see names and metadata in protected folders, read what /proc shows its
 * account, and read a device file outside /dev. It can move access times, drain a FIFO and hold a
 * shared lock. The limits stop accidents: they can be passed between two checks, or with what is
 * not measured, such as a removed file that stays mapped. */
#pragma once

#include "runner/process/dispatcher.h"
#include "workspace/boundary.h"

enum { READ_ONLY_TIMEOUT_MS = 120 * 1000, READ_ONLY_CHECK_MS = 100 };

/* Tries one. Leaves `problem` alone if the target can enforce all of it. */
void read_only_probe(const struct session *, struct dispatcher *, const cJSON *env,
                     struct error *problem);

/* Attaches a ruleset to a spec, narrows its `env`, and adds `readOnly`, which is the path of a new
 * scratch folder. Call read_only_clean_up() afterwards, even on failure. Safe on any thread. */
bool read_only_apply(const struct session *, const struct boundary *, struct message *spec,
                     struct error *);
/* Harmless for any other spec. */
void read_only_clean_up(const struct message *spec);

/* As ruleset_enforce(). */
bool read_only_enforce(const struct descriptors *rulesets, int terminal);
/* The limit that this supervisor's command is over, as a `limitHit`, or NULL. */
const char *read_only_check_limits(const char *scratch);
