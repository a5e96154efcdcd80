#include "target/internal.h"

static enum step waiter_step(struct op *op) {
  return list_is_empty(&container_of(op, struct waiter, op)->node) ? STEP_DONE : STEP_WAIT;
}

static void waiter_abort(struct op *op) {
  struct waiter *self = container_of(op, struct waiter, op);
  list_remove(&self->node);
  op_release(self->host);
}

struct op *waiter_new(struct op *host, struct list *waiters) {
  static const struct op_type type = {.name = "wait", .step = waiter_step, .abort = waiter_abort};
  struct waiter *self = OP_NEW(host->driver, &type, struct waiter);
  self->host = host;
  list_append(waiters, &self->node);
  op_hold(host);
  op_wake(host);
  if (host->error.code) op_cancel(&self->op, &host->error);
  return &self->op;
}

void waiters_settle(struct list *waiters, const struct error *outcome) {
  while (!list_is_empty(waiters)) {
    struct op *op = &container_of(list_shift(waiters), struct waiter, node)->op;
    if (outcome && outcome->code) op_cancel(op, outcome);
    op_wake(op);
  }
}
