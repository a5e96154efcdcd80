/* The slots of backends/backend.h, and the ops that they share. */
#pragma once

#include "backends/backend.h"

struct op *e2b_attach(struct provider *, struct sandbox *, struct transport **);
struct op *e2b_list(struct provider *, struct sandbox_list *);
struct op *e2b_create(struct provider *, struct sandbox *, bool *adopted);
struct op *e2b_resume(struct provider *, struct sandbox *);
struct op *e2b_pause(struct provider *, struct sandbox *);
struct op *e2b_destroy(struct provider *, struct sandbox *);
struct op *e2b_renew(struct provider *, struct sandbox *);

/* Lists the sandboxes of one conversation. The key outlives the op. */
struct op *e2b_find(struct provider *, const char *conversation, struct sandbox_list *);

struct sandbox_status {
  bool is_paused;
  int64_t left_s; /* until the service pauses it; INT64_MAX if that is not known */
};

/* The only op that calls a sandbox gone. */
struct op *e2b_inspect(struct provider *, const struct sandbox *, struct sandbox_status *);
