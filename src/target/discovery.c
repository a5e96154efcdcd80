#include <string.h>

#include "target/internal.h"

struct discovery {
  struct op op;
  struct machine *machine;
  struct provider *provider;
  struct sandbox_list found;
  bool asked;
};

/* A stored sandbox that is missing from the list stays: only its own resume may call it gone. */
static void merge(struct machine *machine, struct sandbox *found) {
  if (!found->conversation[0] || !found->id[0] || found->state == SANDBOX_NONE) return;
  if (spare_being_destroyed(machine, found->id)) return;
  sandbox_resolve_key(machine, found);
  struct target *target = target_find_or_add(machine, found->conversation);
  struct sandbox *known = &target->sandbox;
  if (target->transition != TRANSITION_NONE || target->is_ahead_of_listing || target->link) {
    if (known->state == SANDBOX_NONE) machine_doubt_sandboxes(machine);
    return; /* it knows better, or will */
  }
  if (known->state == SANDBOX_NONE) {
    cJSON_Delete(known->access);
    found->active_callers = known->active_callers;
    *known = *found;
    found->access = NULL;
  } else if (strcmp(known->id, found->id) == 0 && known->state != found->state) {
    known->state = found->state;
  } else {
    return;
  }
  target_report(target);
}

static enum step discovery_step(struct op *op) {
  struct discovery *self = container_of(op, struct discovery, op);
  if (!self->asked) {
    self->asked = true;
    return op_await(op, self->provider->backend->list(self->provider, &self->found));
  }
  if (op_is_finished(&self->machine->op)) return STEP_DONE;
  sandboxes_sort_oldest_first(&self->found);
  for (size_t i = 0; i < self->found.count; i++) merge(self->machine, &self->found.items[i]);
  return STEP_DONE;
}

static void discovery_release(struct op *op) {
  struct discovery *self = container_of(op, struct discovery, op);
  sandbox_list_fini(&self->found);
  provider_release(self->provider);
}

struct op *discovery_new(struct machine *machine) {
  static const struct op_type type = {
      .name = "machine.discover", .step = discovery_step, .release = discovery_release};
  struct discovery *self = OP_NEW(machine->op.driver, &type, struct discovery);
  self->machine = machine;
  self->provider = provider_retain(machine->provider);
  return &self->op;
}

struct op *machine_discover(struct machine *machine) {
  if (machine->discovery != DISCOVERY_RUNNING) machine->discovery = DISCOVERY_DUE;
  return waiter_new(&machine->op, &machine->discovery_waiters);
}
