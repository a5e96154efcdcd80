/* Bringing a sandbox from any state to an open link. The state names the step just finished:
 *
 *   NEW -> DISCOVER -> ADMIT -> CREATE -> RESUME -> CONNECT
 *                        |________________^  |
 *                        ^___________________|  gone for certain: replace it, once
 *
 * A spare comes with its link open, so that ADMIT is the last step.
 */
#include <stdio.h>
#include <string.h>

#include "target/internal.h"

OP_STATES(open_state, OPEN_NEW, OPEN_DISCOVER, OPEN_ADMIT, OPEN_CREATE, OPEN_RESUME, OPEN_CONNECT);

struct opening {
  struct op op;
  struct target *target;
  enum open_state state;
  bool created, adopted;
};

bool error_is_gone(const struct error *error) {
  return error->code == FAIL_NOT_FOUND && strcmp(error->reason, SANDBOX_GONE) == 0;
}

static enum step admit(struct opening *self) {
  /* A record from before a rebuild names a sandbox that is gone, and the files are in another. */
  struct op *inheritance = target_inherit(self->target);
  self->state = inheritance ? OPEN_DISCOVER : OPEN_ADMIT;
  return op_await(&self->op, inheritance ? inheritance : target_admit(self->target));
}

static enum step create(struct opening *self) {
  struct target *target = self->target;
  struct sandbox *sandbox = &target->sandbox;
  (void)snprintf(sandbox->stamp, sizeof sandbox->stamp, "%s", target->machine->lifecycle.stamp);
  self->state = OPEN_CREATE;
  self->created = true;
  provider_report_step(target->provider, "sandbox", NULL);
  return op_try(&self->op,
                target->provider->backend->create(target->provider, sandbox, &self->adopted));
}

static enum step resume(struct opening *self) {
  struct provider *provider = self->target->provider;
  self->state = OPEN_RESUME;
  return op_try(&self->op, provider->backend->resume(provider, &self->target->sandbox));
}

static enum step fail_as_child(struct opening *self) {
  op_cancel(&self->op, &self->op.child_error);
  return STEP_DONE;
}

static enum step after_create(struct opening *self) {
  struct target *target = self->target;
  struct target *spare = spare_being_destroyed(target->machine, target->sandbox.id);
  if (spare) {
    target_forget_sandbox(target);
    self->adopted = false;
    self->state = OPEN_ADMIT;
    return op_try(&self->op, target_request(spare, REQUEST_CLOSE));
  }
  if (target->sandbox.id[0]) {
    target->sandbox.state = SANDBOX_RUNNING; /* the safe guess: it gets an idle timer */
    target->is_unproven = !self->adopted;
    target_report(target);
  } else {
    machine_doubt_sandboxes(target->machine); /* only the reply may have been lost */
  }
  return self->op.child_error.code ? fail_as_child(self) : resume(self);
}

static enum step after_resume(struct opening *self) {
  struct target *target = self->target;
  if (error_is_gone(&self->op.child_error) && !self->created) {
    target_emit(target, "lost", NULL, NULL);
    target_forget_sandbox(target);
    return target_wants_sandbox(target) ? admit(self) : STEP_DONE;
  }
  if (self->op.child_error.code) return fail_as_child(self);
  target->sandbox.state = SANDBOX_RUNNING;
  target->renewed_ms = wall_clock_ms();
  target_report(target);
  self->state = OPEN_CONNECT;
  return op_await(&self->op, target_connect(target));
}

static enum step opening_step(struct op *op) {
  struct opening *self = container_of(op, struct opening, op);
  struct target *target = self->target;
  bool exists = target->sandbox.state != SANDBOX_NONE;
  switch (self->state) {
  case OPEN_NEW:
    if (exists || target->machine->discovery == DISCOVERY_DONE) return admit(self);
    self->state = OPEN_DISCOVER; /* quotas mean nothing until every sandbox is known */
    return op_await(op, machine_discover(target->machine));
  case OPEN_DISCOVER: return admit(self);
  case OPEN_ADMIT:
    /* After an edit, whoever still waits asks again, so that no sandbox is made from old settings.
     */
    if (!target->is_admitted || target_link(target) ||
        target->provider != target->machine->provider) {
      return STEP_DONE;
    }
    return exists ? resume(self) : create(self);
  case OPEN_CREATE: return after_create(self);
  case OPEN_RESUME: return after_resume(self);
  case OPEN_CONNECT: break;
  }
  return STEP_DONE;
}

struct op *target_open(struct target *target) {
  static const struct op_type type = {
      .name = "target.open", .step = opening_step, OP_STATE(struct opening, state, open_state)};
  if (!machine_is_isolated(target->machine)) return target_connect(target);
  struct opening *self = OP_NEW(target->op.driver, &type, struct opening);
  self->target = target;
  return &self->op;
}
