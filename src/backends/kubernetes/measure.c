/* What a claim stores. The cluster tells that only to whoever may read its nodes, so the pod's
 * loader counts it, and a sandbox that sleeps cannot be measured. */
#include "loader/measure.h"

#include <stdlib.h>
#include <string.h>

#include "backends/kubernetes/exec.h"
#include "backends/kubernetes/identity.h"
#include "backends/kubernetes/kubernetes.h"
#include "backends/kubernetes/loader.h"
#include "backends/kubernetes/spec.h"

enum { MEASURE_TIMEOUT_MS = 120 * 1000, EXIT_KILLED = 137, MAX_DIGITS = 15 };

static const char WHAT[] = "measure the volume";

struct measurement {
  struct op op;
  struct provider *provider;
  struct object_name pod;
  uint64_t *bytes;
  struct exec_result result;
  bool asked;
};

static enum step measurement_step(struct op *op) {
  static const char *const COMMAND[] = {LOADER_PATH, "measure", SPEC_VOLUME_PATH,
                                        LOADER_STATE_FOLDER, NULL};
  struct measurement *self = container_of(op, struct measurement, op);
  const struct exec_result *result = &self->result;
  if (!self->asked) {
    self->asked = true;
    op_set_deadline(op, MEASURE_TIMEOUT_MS, FAIL_UNREACHABLE, "net.timeout", WHAT);
    return op_try(op, kubernetes_run(self->provider, WHAT, self->pod.text, COMMAND, &self->result));
  }
  /* The end of a pod kills what runs in it. */
  if (strcmp(op->child_error.reason, EXEC_NOT_RUNNING) == 0 || result->exit_code == EXIT_KILLED)
    return op_fail(op, FAIL_UNREACHABLE, "sandbox.suspended", "%s: its pod does not run", WHAT);
  if (op->child_error.code) {
    op_cancel(op, &op->child_error);
    return STEP_DONE;
  }
  if (result->exit_code == MEASURE_EXIT_TOO_DEEP)
    return op_fail(op, FAIL_LIMIT, SANDBOX_UNMEASURABLE, "%s: its folders are too deep", WHAT);
  size_t digits = strspn(result->output, "0123456789");
  if (result->exit_code != 0 || digits == 0 || digits > MAX_DIGITS) {
    return op_fail(op, FAIL_BACKEND, EXEC_FAILED, "%s: no size, and the exit code %d", WHAT,
                   result->exit_code);
  }
  *self->bytes = strtoull(result->output, NULL, 10);
  return STEP_DONE;
}

struct op *kubernetes_measure(struct provider *provider, const char *id, uint64_t *bytes) {
  static const struct op_type type = {.name = "kubernetes.measure", .step = measurement_step};
  struct measurement *self = OP_NEW(provider->driver, &type, struct measurement);
  self->provider = provider;
  self->pod = identity_name_of(id);
  self->bytes = bytes;
  return &self->op;
}
