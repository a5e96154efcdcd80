/* Starts the runner, and mends what keeps it from starting. */
#include <string.h>

#include "backends/kubernetes/exec.h"
#include "backends/kubernetes/identity.h"
#include "backends/kubernetes/kubernetes.h"
#include "backends/kubernetes/launch.h"

enum {
  RETRY_MS = 500,
  /* A pod's status lags behind its container. Once it shows the end, resuming makes a new pod. */
  MAX_FAILURES_WHILE_NOT_RUNNING = 20,
  MAX_OTHER_FAILURES = 3,
  /* If its memory, process table or disks stay full, only a new pod helps. That ends its jobs, so a
   * failure on the way to the pod never leads to it. */
  POD_FAULTS_BEFORE_RESTART = 2,
};

/* The state names the child that has just ended. */
OP_STATES(attach_state, ATTACH_NEW, ATTACH_LAUNCH, ATTACH_SETTLE);

struct attach {
  struct op op;
  enum attach_state state;
  struct provider *provider;
  struct sandbox *sandbox;
  struct transport **result;
  struct transport *transport; /* until it is handed over */
  unsigned not_running, other_failures, pod_faults;
};

static enum step recover(struct attach *self, const struct error *failure) {
  const char *reason = failure->reason;
  bool is_pod_fault =
      strcmp(reason, LAUNCH_RUNNER_FAILED) == 0 || strcmp(reason, LAUNCH_NO_ROOM) == 0;
  bool may_retry = strcmp(reason, EXEC_NOT_RUNNING) == 0
                       ? ++self->not_running < MAX_FAILURES_WHILE_NOT_RUNNING
                       : (is_pod_fault || strcmp(reason, EXEC_FAILED) == 0) &&
                             ++self->other_failures < MAX_OTHER_FAILURES;
  if (!may_retry) {
    op_cancel(&self->op, failure);
    return STEP_DONE;
  }
  bool restart = is_pod_fault && ++self->pod_faults == POD_FAULTS_BEFORE_RESTART;
  self->state = ATTACH_SETTLE;
  return op_await(&self->op, restart ? self->provider->backend->pause(self->provider, self->sandbox)
                                     : op_sleep(self->op.driver, RETRY_MS));
}

static enum step attach_step(struct op *op) {
  struct attach *self = container_of(op, struct attach, op);
  struct provider *provider = self->provider;
  switch (self->state) {
  case ATTACH_NEW: {
    struct object_name pod = identity_name_of(self->sandbox->id);
    self->state = ATTACH_LAUNCH;
    return op_try(op, kubernetes_launch(provider, pod.text, &self->transport));
  }
  case ATTACH_SETTLE:
    self->state = ATTACH_NEW;
    return op_await(op, provider->backend->resume(provider, self->sandbox));
  case ATTACH_LAUNCH: break;
  }
  if (op->child_error.code) return recover(self, &op->child_error);
  *self->result = self->transport;
  self->transport = NULL;
  return STEP_DONE;
}

static void attach_release(struct op *op) {
  transport_close(container_of(op, struct attach, op)->transport);
}

struct op *kubernetes_attach(struct provider *provider, struct sandbox *sandbox,
                             struct transport **transport) {
  static const struct op_type type = {.name = "kubernetes.attach",
                                      .step = attach_step,
                                      .release = attach_release,
                                      OP_STATE(struct attach, state, attach_state)};
  struct attach *self = OP_NEW(provider->driver, &type, struct attach);
  self->provider = provider;
  self->sandbox = sandbox;
  self->result = transport;
  return &self->op;
}
