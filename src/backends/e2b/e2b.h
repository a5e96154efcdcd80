/* Sandboxes of E2B's cloud, or of a self-hosted service.
 *
 * The control plane's /v2 routes create and connect, and the older ones serve where a service lacks
 * those. Of envd, the agent in each sandbox, only Start, SendInput and SendSignal are used: the
 * runner does the rest. One SendInput is in flight at a time, so a call that finds one takes two
 * round trips, and an upload moves one batch for each.
 *
 * The service pauses a sandbox by itself after an hour's run on the Hobby tier, and after 24 hours
 * on Pro. A call in flight would be lost then, so state.c pauses it first. */
#pragma once

#include "backends/backend.h"

extern const struct backend e2b_backend;

/* Its slots, and the ops that they share. */
struct op *e2b_attach(struct provider *, struct sandbox *, struct transport **);
struct op *e2b_create(struct provider *, struct sandbox *, bool *adopted);
struct op *e2b_resume(struct provider *, struct sandbox *);
struct op *e2b_pause(struct provider *, struct sandbox *);
struct op *e2b_destroy(struct provider *, struct sandbox *);
struct op *e2b_renew(struct provider *, struct sandbox *);

/* Lists the sandboxes of one conversation. The key outlives the op. */
struct op *e2b_find(struct provider *, const char *conversation, struct sandbox_list *);
