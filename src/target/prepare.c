#include "target/internal.h"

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
