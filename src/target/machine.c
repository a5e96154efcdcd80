#include <stdio.h>
#include <stdlib.h>

#include "core/memory.h"
#include "target/internal.h"

/* A service that is down at the start is asked again, so that its sandboxes get their timers. */
enum { DISCOVERY_RETRY_MS = 60 * 1000 };
enum { VERIFY_MS = 10 * 60 * 1000 };

static void on_provider_event(void *listener, cJSON *event) {
  machine_emit(listener, event);
}

static void drop_settings(struct machine *machine) {
  if (!machine->provider) return;
  provider_listen(machine->provider, NULL, NULL);
  provider_release(machine->provider);
  free(machine->hello);
}

static void read_lifecycle(struct lifecycle *lifecycle, const cJSON *settings) {
  const cJSON *values = json_member(settings, "lifecycle");
  *lifecycle = (struct lifecycle){
      .idle_ms = json_uint(values, "idleMs", 0),
      .stop_after_ms = json_uint(values, "stopAfterMs", 0),
      .max_job_ms = json_uint(values, "maxJobMs", 0),
      .renew_ms = json_uint(json_member(settings, "backend"), "renewMs", 0),
      .verify_ms = json_uint(json_member(settings, "backend"), "verifyMs", VERIFY_MS),
      .expire_after_ms = json_uint(values, "expireAfterMs", 0),
      .max_running = json_uint(values, "maxRunning", 0),
      .max_sandboxes = json_uint(values, "maxSandboxes", 0),
      .max_per_owner = json_uint(values, "maxPerOwner", 0),
      .spares = json_uint(values, "spares", 0),
  };
  (void)snprintf(lifecycle->stamp, sizeof lifecycle->stamp, "%s", json_string(values, "stamp", ""));
}

static void take_settings(struct machine *machine, const struct backend *backend,
                          const struct runner_images *runners, const cJSON *settings) {
  drop_settings(machine);
  machine->provider = provider_new(
      backend, machine->op.driver, runners, cJSON_Duplicate(json_member(settings, "backend"), true),
      json_string(settings, "installation", ""), json_string(settings, "machine", ""));
  provider_listen(machine->provider, on_provider_event, machine);
  machine->hello = string_copy(json_string(settings, "hello", "{}"));
  read_lifecycle(&machine->lifecycle, settings);
}

void machine_doubt_sandboxes(struct machine *machine) {
  if (machine->discovery == DISCOVERY_RUNNING) machine->doubts_listing = true;
  if (machine->discovery != DISCOVERY_DONE) return;
  machine->discovery = DISCOVERY_FAILED;
  machine->retry_discovery_ms = uv_now(machine->op.driver->loop) + DISCOVERY_RETRY_MS;
  op_wake_after(&machine->op, DISCOVERY_RETRY_MS);
}

void machine_reconsider(struct machine *machine) {
  if (machine->queue) op_wake(machine->queue);
  if (machine->pool) op_wake(pool_op(machine->pool));
}

static void finish_discovery(struct machine *machine) {
  const struct error *outcome = &machine->op.child_error;
  machine->discovery = DISCOVERY_DONE;
  if (outcome->code || machine->doubts_listing) machine_doubt_sandboxes(machine);
  machine->doubts_listing = false;
  waiters_settle(&machine->discovery_waiters, outcome);
  list_for_each (node, &machine->targets) {
    struct target *target = container_of(node, struct target, in_machine);
    target->is_ahead_of_listing = false;
    op_wake(&target->op);
  }
  machine_reconsider(machine);
}

static enum step machine_step(struct op *op) {
  struct machine *machine = machine_of(op);
  if (machine->discovery == DISCOVERY_RUNNING) finish_discovery(machine);
  bool is_retry_due = machine->discovery == DISCOVERY_FAILED &&
                      uv_now(op->driver->loop) >= machine->retry_discovery_ms;
  if (machine->discovery != DISCOVERY_DUE && !is_retry_due) return STEP_WAIT;
  machine->discovery = DISCOVERY_RUNNING;
  return op_try(op, discovery_new(machine));
}

static void machine_abort(struct op *op) {
  struct machine *machine = machine_of(op);
  waiters_settle(&machine->discovery_waiters, &op->error);
  machine_forget_verification(machine);
  egress_configure(machine->egress, NULL);
  if (machine->queue) op_cancel(machine->queue, &op->error);
  if (machine->pool) op_cancel(pool_op(machine->pool), &op->error);
  list_for_each (node, &machine->targets) {
    op_cancel(&container_of(node, struct target, in_machine)->op, &op->error);
  }
}

static void machine_release(struct op *op) {
  drop_settings(machine_of(op));
  egress_free(machine_of(op)->egress);
}

struct machine *machine_new(struct driver *driver, const struct runner_images *runners,
                            const cJSON *settings, const cJSON *sandboxes,
                            void (*on_event)(void *owner, const cJSON *), void *owner) {
  static const struct op_type type = {.name = "machine",
                                      .step = machine_step,
                                      .abort = machine_abort,
                                      .release = machine_release,
                                      OP_STATE(struct machine, discovery, discovery_state)};
  const struct backend *backend = backend_find(json_string(settings, "kind", ""));
  if (!backend) return NULL;
  struct machine *machine = OP_NEW(driver, &type, struct machine);
  machine->on_event = on_event;
  machine->owner = owner;
  machine->egress = egress_new(driver);
  list_init(&machine->targets);
  for (size_t i = 0; i < TARGET_BUCKETS; i++) list_init(&machine->buckets[i]);
  list_init(&machine->shares);
  list_init(&machine->discovery_waiters);
  list_init(&machine->verification.waiters);
  take_settings(machine, backend, runners, settings);
  bool discovers = backend->isolated && json_bool(settings, "discover", false);
  machine->discovery = discovers ? DISCOVERY_DUE : DISCOVERY_DONE;
  const cJSON *record;
  cJSON_ArrayForEach (record, sandboxes) target_restore(machine, record);
  if (backend->isolated) queue_start(machine);
  if (backend->bind && discovers) pool_start(machine);
  return machine;
}

struct op *machine_op(struct machine *machine) {
  return &machine->op;
}

struct machine *machine_of(struct op *op) {
  return container_of(op, struct machine, op);
}

void machine_configure(struct machine *machine, const cJSON *settings) {
  take_settings(machine, machine->provider->backend, machine->provider->runners, settings);
  machine_forget_verification(machine);
  list_for_each (node, &machine->targets) {
    struct target *target = container_of(node, struct target, in_machine);
    target->not_before_ms = 0;
    target_retire_link(target);
    op_wake(&target->op);
  }
  pool_empty(machine, true);
  machine_reconsider(machine);
}

struct prepare {
  struct op op;
  struct provider *provider;
  bool asked;
};

static enum step prepare_step(struct op *op) {
  struct prepare *self = container_of(op, struct prepare, op);
  if (self->asked || !self->provider->backend->prepare) return STEP_DONE;
  self->asked = true;
  return op_await(op, self->provider->backend->prepare(self->provider));
}

static void prepare_release(struct op *op) {
  provider_release(container_of(op, struct prepare, op)->provider);
}

struct op *machine_prepare(struct machine *machine) {
  static const struct op_type type = {
      .name = "machine.prepare", .step = prepare_step, .release = prepare_release};
  struct prepare *self = OP_NEW(machine->op.driver, &type, struct prepare);
  self->provider = provider_retain(machine->provider);
  return &self->op;
}
