/* What a machine tells JS. Each event is an op of its own, so that JS never runs inside a library's
 * callback or a half-made change. */
#include <stdio.h>
#include <string.h>

#include "core/memory.h"
#include "target/internal.h"

static const char *const state_names[] = {
    [SANDBOX_NONE] = "none",
    [SANDBOX_RUNNING] = "running",
    [SANDBOX_PAUSED] = "paused",
    [SANDBOX_STOPPED] = "stopped",
};

struct event {
  struct op op;
  struct machine *machine;
  cJSON *body;
};

static enum step event_step(struct op *op) {
  struct event *self = container_of(op, struct event, op);
  self->machine->on_event(self->machine->owner, self->body);
  return STEP_DONE;
}

static void event_release(struct op *op) {
  struct event *self = container_of(op, struct event, op);
  cJSON_Delete(self->body);
  op_release(&self->machine->op);
}

void machine_emit(struct machine *machine, cJSON *event) {
  static const struct op_type type = {
      .name = "machine.event", .step = event_step, .release = event_release};
  struct event *self = OP_NEW(machine->op.driver, &type, struct event);
  self->machine = machine;
  self->body = event;
  op_hold(&machine->op);
  op_start(&self->op, NULL, NULL);
}

void target_emit(struct target *target, const char *type, const char *key, cJSON *value) {
  if (target->spare != SPARE_NOT) { /* JS hears only how many are ready */
    cJSON_Delete(value);
    return;
  }
  cJSON *event = cJSON_CreateObject();
  cJSON_AddStringToObject(event, "type", type);
  cJSON_AddStringToObject(event, "conversation", target->sandbox.conversation);
  if (value) cJSON_AddItemToObject(event, key, value);
  machine_emit(target->machine, event);
}

void target_report(struct target *target) {
  const struct sandbox *sandbox = &target->sandbox;
  cJSON *record = NULL;
  if (sandbox->state != SANDBOX_NONE) {
    record = cJSON_CreateObject();
    cJSON_AddStringToObject(record, "conversation", sandbox->conversation);
    cJSON_AddStringToObject(record, "id", sandbox->id);
    cJSON_AddStringToObject(record, "state", state_names[sandbox->state]);
    cJSON_AddStringToObject(record, "stamp", sandbox->stamp);
    cJSON_AddStringToObject(record, "owner", target->quota_owner ? target->quota_owner : "");
    cJSON_AddNumberToObject(record, "lastUsedAt", (double)target->last_used_ms);
  }
  target->reported_used_ms = target->last_used_ms;
  target->reported_state = sandbox->state;
  target_emit(target, "sandbox", "record", record);
}

void target_restore(struct machine *machine, const cJSON *record) {
  struct target *target = target_find_or_add(machine, json_string(record, "conversation", ""));
  struct sandbox *sandbox = &target->sandbox;
  (void)snprintf(sandbox->id, sizeof sandbox->id, "%s", json_string(record, "id", ""));
  (void)snprintf(sandbox->stamp, sizeof sandbox->stamp, "%s", json_string(record, "stamp", ""));
  sandbox->state = SANDBOX_STOPPED;
  for (size_t state = SANDBOX_RUNNING; state < COUNT_OF(state_names); state++) {
    if (strcmp(json_string(record, "state", ""), state_names[state]) == 0) {
      sandbox->state = (enum sandbox_state)state;
    }
  }
  target->reported_state = sandbox->state;
  const char *owner = json_string(record, "owner", "");
  if (*owner && !target->quota_owner) {
    target->quota_owner = string_copy(owner);
    share_release(target->holder); /* the best guess until someone calls */
    target->holder = share_of(machine, owner);
  }
  target->last_used_ms = json_uint(record, "lastUsedAt", target->last_used_ms);
  target->reported_used_ms = target->last_used_ms;
}
