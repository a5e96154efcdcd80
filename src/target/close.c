#include <stdlib.h>

#include "core/memory.h"
#include "target/internal.h"

OP_STATES(close_state, CLOSE_NEW, CLOSE_DISCOVER, CLOSE_TARGETS);

struct closing {
  struct op op;
  struct machine *machine;
  char *conversation;
  enum close_state state;
  size_t pending;
  struct error first_error;
};

static void on_target_closed(struct op *waiter, void *owner) {
  struct closing *self = owner;
  if (waiter->error.code) error_copy(&self->first_error, &waiter->error);
  self->pending--;
  op_release(&self->op);
}

/* All at once, and one failure does not spare the others. */
static void close_targets(struct closing *self) {
  list_for_each (node, &self->machine->targets) {
    struct target *target = container_of(node, struct target, in_machine);
    if (self->conversation && !target_serves(target, self->conversation)) continue;
    self->pending++;
    op_hold(&self->op);
    op_start(target_request(target, REQUEST_CLOSE), on_target_closed, self);
  }
}

static enum step closing_step(struct op *op) {
  struct closing *self = container_of(op, struct closing, op);
  if (self->state == CLOSE_NEW) {
    self->state = CLOSE_DISCOVER;
    bool may_know_all = self->conversation && self->machine->discovery == DISCOVERY_DONE;
    if (machine_is_isolated(self->machine) && !may_know_all) {
      return op_try(op, machine_discover(self->machine));
    }
  }
  if (self->state == CLOSE_DISCOVER) {
    /* A detached machine has let go of its targets, so finding none would prove nothing. */
    if (self->machine->op.error.code) {
      op_cancel(op, &self->machine->op.error);
      return STEP_DONE;
    }
    self->state = CLOSE_TARGETS;
    if (!self->conversation) pool_empty(self->machine, false);
    close_targets(self);
  }
  if (self->pending > 0) return STEP_WAIT;
  /* The sandboxes on record are closed even if the listing failed. Others may be left. */
  if (op->child_error.code)
    error_set_reason(&self->first_error, op->child_error.code, "sandbox.unlisted",
                     "look for sandboxes that are not on record: %s", op->child_error.message);
  if (self->first_error.code) op_cancel(op, &self->first_error);
  return STEP_DONE;
}

static void closing_release(struct op *op) {
  struct closing *self = container_of(op, struct closing, op);
  free(self->conversation);
  op_release(&self->machine->op);
}

struct op *machine_close(struct machine *machine, const char *conversation) {
  static const struct op_type type = {.name = "machine.close",
                                      .step = closing_step,
                                      .release = closing_release,
                                      OP_STATE(struct closing, state, close_state)};
  struct closing *self = OP_NEW(machine->op.driver, &type, struct closing);
  self->machine = machine;
  self->conversation = string_copy(conversation);
  op_hold(&machine->op);
  return &self->op;
}
