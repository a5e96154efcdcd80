/* Sandboxes of E2B's cloud, or of a self-hosted service. See docs/e2b.md. */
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
