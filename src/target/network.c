/* Joins a target to its machine's egress: the streams that its runner opens, and the link that its
 * jobs need for them when no call is made. */
#include <string.h>

#include "target/internal.h"

enum {
  SETTLE_MS = 3000, /* a sandbox that is stopped loses its link before it is listed as stopped */
  MIN_RECONNECT_MS = 500,
  MAX_RECONNECT_MS = 60 * 1000,
};

static void on_event(struct op *op, cJSON *event) {
  struct target *target = container_of(op, struct target, op);
  cJSON_AddStringToObject(event, "type", "egress");
  cJSON_AddStringToObject(event, "conversation", target->sandbox.conversation);
  machine_emit(target->machine, event);
}

/* Traffic puts off the pause, but only for as long after a caller's use as a job may run, or a
 * trickle would do so for ever. It is no reason to keep a slot that another sandbox needs. */
static void on_flow(struct op *op) {
  struct target *target = container_of(op, struct target, op);
  struct target_network *network = &target->network;
  if (!network->called_ms || target->last_use != network->last_use) {
    network->called_ms = target->last_used_ms;
    network->last_use = target->last_use;
  }
  uint64_t now_ms = wall_clock_ms();
  if (now_ms < network->called_ms + target->machine->lifecycle.max_job_ms) {
    target->last_used_ms = now_ms;
  }
}

/* A sandbox that is locked out has a link while it is rebuilt or held to its disk limit. */
static bool may_reach_hosts(const struct target *target) {
  return target->spare == SPARE_NOT &&
         stamp_is_within(target->sandbox.stamp, target->machine->lifecycle.stamp);
}

struct call *target_accept_stream(struct target *target) {
  if (!may_reach_hosts(target)) return NULL;
  if (!target->network.meter) {
    const struct egress_owner owner = {&target->op, target->sandbox.conversation, on_event,
                                       on_flow};
    target->network.meter = egress_meter_new(target->machine->egress, &owner);
  }
  return egress_accept(target->network.meter);
}

void machine_set_egress(struct machine *machine, const cJSON *rules) {
  egress_configure(machine->egress, rules);
  list_for_each (node, &machine->targets) {
    op_wake(&container_of(node, struct target, in_machine)->op);
  }
}

static bool lacks_network(const struct target *target) {
  const struct sandbox *sandbox = &target->sandbox;
  return sandbox->state == SANDBOX_RUNNING && !target->link &&
         egress_has_hosts(target->machine->egress, sandbox->conversation) &&
         !target_is_replacement(target) && may_reach_hosts(target);
}

uint64_t target_reconnect_time(const struct target *target) {
  if (!lacks_network(target)) return UINT64_MAX;
  uint64_t settled_ms = target->network.lost_ms + SETTLE_MS;
  return settled_ms > target->network.reconnect_ms ? settled_ms : target->network.reconnect_ms;
}

/* The state names the step just finished. */
OP_STATES(reconnect_state, RECONNECT_NEW, RECONNECT_LIST, RECONNECT_RESUME, RECONNECT_CONNECT);

struct reconnection {
  struct op op;
  struct target *target;
  enum reconnect_state state;
  struct sandbox_list listed;
};

static bool is_listed_as_running(const struct reconnection *self) {
  for (size_t i = 0; i < self->listed.count; i++) {
    const struct sandbox *listed = &self->listed.items[i];
    if (strcmp(listed->id, self->target->sandbox.id) == 0) return listed->state == SANDBOX_RUNNING;
  }
  return false;
}

/* The link may have ended because someone stopped the sandbox, and resuming would undo that. */
static enum step reconnection_step(struct op *op) {
  struct reconnection *self = container_of(op, struct reconnection, op);
  struct provider *provider = self->target->provider;
  switch (self->state++) {
  case RECONNECT_NEW: return op_await(op, provider->backend->list(provider, &self->listed));
  case RECONNECT_LIST:
    if (!is_listed_as_running(self)) break;
    return op_await(op, provider->backend->resume(provider, &self->target->sandbox));
  case RECONNECT_RESUME: return op_await(op, target_connect(self->target));
  case RECONNECT_CONNECT: break;
  }
  return STEP_DONE;
}

/* The wait doubles while links keep ending, since a sandbox can end its own. */
static void reconnection_release(struct op *op) {
  struct reconnection *self = container_of(op, struct reconnection, op);
  struct target_network *network = &self->target->network;
  uint64_t now_ms = wall_clock_ms();
  bool is_first = now_ms > network->reconnect_ms + MAX_RECONNECT_MS;
  network->delay_ms = is_first ? MIN_RECONNECT_MS : 2 * network->delay_ms;
  if (network->delay_ms > MAX_RECONNECT_MS) network->delay_ms = MAX_RECONNECT_MS;
  network->reconnect_ms = now_ms + network->delay_ms;
  sandbox_list_fini(&self->listed);
}

struct op *target_reconnect(struct target *target) {
  static const struct op_type type = {.name = "target.reconnect",
                                      .step = reconnection_step,
                                      .release = reconnection_release,
                                      OP_STATE(struct reconnection, state, reconnect_state)};
  struct reconnection *self = OP_NEW(target->op.driver, &type, struct reconnection);
  self->target = target;
  return &self->op;
}
