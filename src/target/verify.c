/* When a backend's `verify` runs. One runs at a time, however many wait, and none without a
 * caller. By the age of its last pass, with these settings:
 *
 *   under `verify_ms`          calls go ahead
 *   under six times that       they go ahead, and it runs again beside them
 *   older, none, or refuted    they wait for it, or get its last failure until a retry is due
 */
#include "target/internal.h"

enum { PERIODS_VALID = 6, FIRST_RETRY_MS = 5000, MAX_RETRY_MS = 60 * 1000 };

struct verifying {
  struct op op;
  struct machine *machine;   /* held */
  struct provider *provider; /* retained */
  bool has_asked, is_refuted;
};

static void report(struct machine *machine, const struct error *outcome) {
  cJSON *event = cJSON_CreateObject();
  cJSON_AddStringToObject(event, "type", "verified");
  if (outcome->code) cJSON_AddStringToObject(event, "failure", outcome->message);
  machine_emit(machine, event);
}

/* Their jobs would go on with what they should not have, and no call could end them. */
static void halt_sandboxes(struct machine *machine) {
  pool_empty(machine, true);
  list_for_each (node, &machine->targets) {
    struct target *target = container_of(node, struct target, in_machine);
    if (target->spare != SPARE_NOT || !target_is_occupying(target)) continue;
    op_start(target_request(target, REQUEST_HALT), NULL, NULL);
  }
}

static void record(struct verifying *self) {
  struct machine *machine = self->machine;
  struct verification *state = &machine->verification;
  uint64_t now_ms = uv_now(self->op.driver->loop), period_ms = machine->lifecycle.verify_ms;
  state->running = NULL;
  state->failure = self->op.child_error;
  if (state->failure.code) {
    state->delay_ms = state->delay_ms ? 2 * state->delay_ms : FIRST_RETRY_MS;
    if (state->delay_ms > MAX_RETRY_MS) state->delay_ms = MAX_RETRY_MS;
    state->due_ms = now_ms + state->delay_ms;
    if (self->is_refuted) {
      state->valid_until_ms = 0;
      halt_sandboxes(machine);
    }
  } else {
    state->delay_ms = 0;
    state->due_ms = now_ms + period_ms;
    state->valid_until_ms = now_ms + PERIODS_VALID * period_ms;
  }
  report(machine, &state->failure);
  waiters_settle(&state->waiters, &state->failure);
}

static enum step verifying_step(struct op *op) {
  struct verifying *self = container_of(op, struct verifying, op);
  if (self->has_asked) {
    record(self);
    return STEP_DONE;
  }
  self->has_asked = true;
  return op_try(op, self->provider->backend->verify(self->provider, &self->is_refuted));
}

static void verifying_release(struct op *op) {
  struct verifying *self = container_of(op, struct verifying, op);
  struct verification *state = &self->machine->verification;
  if (state->running == op) state->running = NULL;
  provider_release(self->provider);
  op_release(&self->machine->op);
}

static void start(struct machine *machine) {
  static const struct op_type type = {
      .name = "machine.verify", .step = verifying_step, .release = verifying_release};
  struct verifying *self = OP_NEW(machine->op.driver, &type, struct verifying);
  self->machine = machine;
  self->provider = provider_retain(machine->provider);
  machine->verification.running = &self->op;
  op_hold(&machine->op);
  op_start(&self->op, NULL, NULL);
}

struct op *machine_verify(struct machine *machine) {
  struct verification *state = &machine->verification;
  if (!machine->provider->backend->verify) return NULL;
  if (machine->op.error.code) return waiter_new(&machine->op, &state->waiters); /* it fails */
  uint64_t now_ms = uv_now(machine->op.driver->loop);
  if (!state->running && now_ms >= state->due_ms) start(machine);
  if (now_ms < state->valid_until_ms) return NULL;
  struct op *waiter = waiter_new(&machine->op, &state->waiters);
  if (!state->running) op_cancel(waiter, &state->failure);
  return waiter;
}

void machine_forget_verification(struct machine *machine) {
  struct verification *state = &machine->verification;
  if (state->running) op_cancel(state->running, &machine_closed);
  waiters_settle(&state->waiters, &machine->op.error);
  *state = (struct verification){0};
  list_init(&state->waiters);
}
