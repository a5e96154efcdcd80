/* Starts a shell in the sandbox, and has it become the runner. */
#include "backends/bootstrap.h"
#include "backends/e2b/e2b.h"
#include "backends/e2b/process.h"

enum { MAX_ATTEMPTS = 3 };

static const struct bootstrap_options bootstrap_options = {
    .folder_name = "chatluna-environment",
    .places = "/var/tmp \"$cache\" /tmp",
    .shell_timeout_ms = 90 * 1000,
    .program_ended = E2B_RUNNER_FAILED,
    .no_shell = E2B_RUNNER_FAILED,
    .unsupported_platform = E2B_RUNNER_FAILED,
    .no_folder = E2B_RUNNER_FAILED,
};

struct attach {
  struct op op;
  struct provider *provider;
  const struct sandbox *sandbox;
  struct transport *transport, **result;
  unsigned attempts;
};

static enum step start(struct attach *self) {
  if (self->attempts++ == 0) provider_report_step(self->provider, "runner", NULL);
  transport_close(self->transport);
  self->transport = process_start(self->provider, self->sandbox->access);
  return op_try(&self->op, bootstrap_runner(self->provider, &bootstrap_options, self->transport));
}

static enum step attach_step(struct op *op) {
  struct attach *self = container_of(op, struct attach, op);
  if (self->attempts == 0) return start(self);
  if (!op->child_error.code) {
    *self->result = self->transport;
    self->transport = NULL;
    return STEP_DONE;
  }
  /* Input that may have arrived cannot be sent again, but a new shell can begin afresh. */
  if (process_was_cut_off(self->transport) && self->attempts < MAX_ATTEMPTS) return start(self);
  op_cancel(op, &op->child_error);
  return STEP_DONE;
}

static void attach_release(struct op *op) {
  transport_close(container_of(op, struct attach, op)->transport);
}

struct op *e2b_attach(struct provider *provider, struct sandbox *sandbox,
                      struct transport **transport) {
  static const struct op_type type = {
      .name = "e2b.attach", .step = attach_step, .release = attach_release};
  struct attach *self = OP_NEW(provider->driver, &type, struct attach);
  self->provider = provider;
  self->sandbox = sandbox;
  self->result = transport;
  return &self->op;
}
