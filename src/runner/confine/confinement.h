/* Confines commands to their workspace, where the target can (docs/commands.md). */
#pragma once

#include "runner/process/dispatcher.h"
#include "workspace/boundary.h"

struct confinement;

/* Finds out whether confinement works here, by trying it. The arguments must outlive the result. */
struct confinement *confinement_new(const struct session *, struct dispatcher *, const cJSON *env);
void confinement_free(struct confinement *);
/* Why commands cannot be confined, or NULL. */
const struct error *confinement_problem(const struct confinement *);

/* Attaches the conversation's ruleset to a spec, and adjusts its `env`. Fails with UNSUPPORTED
 * where there is a problem. Safe on any thread. */
bool confinement_apply(struct confinement *, const char *conversation, const struct boundary *,
                       struct message *spec, struct error *);
