/* Asks a sandbox's service what it stores. That is no transition, so no call waits for it. What
 * follows from the answer is decided in js/service/disk/quota.js. */
#include <stdlib.h>

#include "core/memory.h"
#include "target/internal.h"

struct measurement {
  struct op op;
  struct provider *provider;
  char *id;
  uint64_t bytes;
  bool asked;
  void (*on_result)(void *owner, const cJSON *bytes);
  void *owner;
};

static enum step measurement_step(struct op *op) {
  struct measurement *self = container_of(op, struct measurement, op);
  const struct backend *backend = self->provider->backend;
  if (!backend->measure) return op_fail(op, FAIL_UNSUPPORTED, "", "this kind measures no disks");
  if (!self->asked) {
    self->asked = true;
    return op_await(op, backend->measure(self->provider, self->id, &self->bytes));
  }
  cJSON *bytes = cJSON_CreateNumber((double)self->bytes);
  self->on_result(self->owner, bytes);
  cJSON_Delete(bytes);
  return STEP_DONE;
}

static void measurement_release(struct op *op) {
  struct measurement *self = container_of(op, struct measurement, op);
  provider_release(self->provider);
  free(self->id);
}

struct op *machine_measure(struct machine *machine, const char *sandbox_id,
                           void (*on_result)(void *owner, const cJSON *bytes), void *owner) {
  static const struct op_type type = {
      .name = "machine.measure", .step = measurement_step, .release = measurement_release};
  struct measurement *self = OP_NEW(machine->op.driver, &type, struct measurement);
  self->provider = provider_retain(machine->provider);
  self->id = string_copy(sandbox_id ? sandbox_id : "");
  self->on_result = on_result;
  self->owner = owner;
  return &self->op;
}
