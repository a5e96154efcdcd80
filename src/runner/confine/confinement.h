/* Confines commands to their workspace, where the target can (docs/commands.md). */
#pragma once

#include "runner/process/dispatcher.h"
#include "workspace/boundary.h"

struct confinement;

/* Finds out whether confinement works here, by trying it. The arguments must outlive the result. */
struct confinement *confinement_new(const struct session *, struct dispatcher *, const cJSON *env);
void confinement_free(struct confinement *);
/* Adds `canConfine`, and `confineProblem` or `consoleProblem` if there is one. */
void confinement_describe(const struct confinement *, cJSON *facts);

/* Attaches the conversation's rulesets to a spec, and adjusts its `env`. Fails with UNSUPPORTED
 * where commands cannot be confined. Safe on any thread. */
bool confinement_apply(struct confinement *, struct request *, const struct boundary *,
                       struct message *spec);
