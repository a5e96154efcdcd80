/* The proof that a pod without the network label has no network. A cluster accepts a NetworkPolicy
 * whether or not anything enforces it, so this tries. The state names the step just finished:
 *
 *   NEW -> SWEEP -> PUBLISH -> CREATE -> START -> CONTROL -> CREATE -> START -> ATTEMPT -> CONFIRM
 *                              listener, control             subject              ^___________|
 *
 *   CONTROL  the control reaches the listener, so a pod that is let through can
 *   ATTEMPT  the subject reaches itself, so its probe works, but not the listener or the API server
 *   CONFIRM  the control still reaches the listener, but not the subject
 *
 * The subject starts last and tries at once, which is as early as a command could. */
#include <stdio.h>
#include <string.h>

#include "backends/kubernetes/api.h"
#include "backends/kubernetes/exec.h"
#include "backends/kubernetes/kubernetes.h"
#include "backends/kubernetes/loader.h"
#include "backends/kubernetes/pod.h"
#include "backends/kubernetes/probes.h"

enum {
  RULES_DELAY_MS = 8000, /* for a new pod's rules to arrive */
  MIN_TRIES = 2,
  RETRY_MS = 300,
  DIAL_TIMEOUT_MS = 60 * 1000,
  ADDRESS_BYTES = 48,
};

OP_STATES(proof_state, PROOF_NEW, PROOF_SWEEP, PROOF_PUBLISH, PROOF_CREATE, PROOF_START,
          PROOF_CONTROL, PROOF_ATTEMPT, PROOF_CONFIRM, PROOF_PAUSE);

struct proof {
  struct op op;
  enum proof_state state;
  struct probes *probes;
  bool *is_refuted;
  unsigned started; /* pods */
  cJSON *pod;
  char addresses[PROBE_COUNT][ADDRESS_BYTES];
  struct exec_result result;
  unsigned tries;
  uint64_t first_try_ms, last_try_ms;
  bool was_open;
};

static enum step enter(struct proof *self, enum proof_state state, struct op *child) {
  self->state = state;
  op_set_deadline(&self->op, 0, FAIL_NONE, "", "");
  return op_await(&self->op, child);
}

/* src/loader/probe.h has the arguments and the answer. */
static enum step dial(struct proof *self, enum proof_state state) {
  const char *listener = self->addresses[PROBE_LISTENER], *subject = self->addresses[PROBE_SUBJECT];
  const char *program = LOADER_PATH;
  const char *argv[] = {program,
                        "dial",
                        listener,
                        state == PROOF_CONTROL ? NULL : subject,
                        state == PROOF_ATTEMPT ? "api" : NULL,
                        NULL};
  const char *pod =
      self->probes->names[state == PROOF_ATTEMPT ? PROBE_SUBJECT : PROBE_CONTROL].text;
  self->result = (struct exec_result){0};
  enter(self, state,
        kubernetes_run(self->probes->provider, "run the probe", pod, argv, &self->result));
  op_set_deadline(&self->op, DIAL_TIMEOUT_MS, FAIL_UNREACHABLE, "kubernetes.probe-failed",
                  "run the probe");
  return STEP_WAIT;
}

static enum step try_once(struct proof *self) {
  self->last_try_ms = uv_now(self->op.driver->loop);
  if (self->tries++ == 0) self->first_try_ms = self->last_try_ms;
  return dial(self, self->started == PROBE_COUNT ? PROOF_ATTEMPT : PROOF_CONTROL);
}

static enum step retry_or_fail(struct proof *self, const char *reason, const char *cause) {
  if (self->tries >= MIN_TRIES && self->last_try_ms >= self->first_try_ms + RULES_DELAY_MS) {
    provider_report_step(self->probes->provider, "isolation", NULL);
    return op_fail(&self->op, FAIL_BACKEND, reason, "%s", cause);
  }
  return enter(self, PROOF_PAUSE, op_sleep(self->op.driver, RETRY_MS));
}

static enum step found_open(struct proof *self, const char *reason, const char *cause) {
  self->was_open = *self->is_refuted = true;
  return retry_or_fail(self, reason, cause);
}

static enum step found_nothing(struct proof *self) {
  return retry_or_fail(self, "kubernetes.probe-failed", "the probe could not make its attempts");
}

static enum step found_control_blocked(struct proof *self) {
  return retry_or_fail(self, "kubernetes.probe-blocked",
                       "two pods that should have the network cannot reach each other, so a "
                       "failed attempt would prove nothing");
}

static enum step start_next(struct proof *self) {
  struct probes *probes = self->probes;
  cJSON_Delete(self->pod);
  self->pod = NULL;
  return enter(self, PROOF_START,
               pod_await_running(probes->provider, probes->names[self->started].text, &self->pod));
}

static enum step after_start(struct proof *self) {
  const char *address = json_string(json_member(self->pod, "status"), "podIP", "");
  size_t length = strlen(address);
  if (length == 0 && self->tries++ < RULES_DELAY_MS / RETRY_MS) { /* it may follow the phase */
    return enter(self, PROOF_CREATE, op_sleep(self->op.driver, RETRY_MS));
  }
  if (length == 0 || length >= ADDRESS_BYTES || strspn(address, "0123456789abcdef.:") < length) {
    return op_fail(&self->op, FAIL_BACKEND, "kubernetes.probe-failed",
                   "a probe pod has no address");
  }
  memcpy(self->addresses[self->started++], address, length + 1);
  self->tries = 0;
  if (self->started < self->probes->asked_for) return start_next(self);
  if (self->started == PROBE_COUNT) provider_report_step(self->probes->provider, "isolation", NULL);
  return try_once(self);
}

static enum step after_control(struct proof *self) {
  if (self->result.output[0] == 'n') return found_control_blocked(self);
  if (self->result.output[0] != 'y') return found_nothing(self);
  self->tries = 0;
  return enter(self, PROOF_CREATE, probes_create_next(self->probes));
}

static enum step after_attempt(struct proof *self) {
  const char *letters = self->result.output;
  if (letters[0] == 'y') {
    return found_open(self, "kubernetes.not-isolated",
                      "a pod without network reached another pod, so the cluster does not enforce "
                      "the deny-all NetworkPolicy");
  }
  if (strncmp(letters, "nyy", 3) == 0) {
    return found_open(self, "kubernetes.api-reachable",
                      "a pod without network reached the cluster's API server");
  }
  return strcmp(letters, "nyn\n") == 0 ? dial(self, PROOF_CONFIRM) : found_nothing(self);
}

/* A sandbox's rules may be slower than the subject's were, hence the margin. */
static void delay_new_pods(struct proof *self) {
  struct provider *provider = self->probes->provider;
  struct api *api = api_of(provider);
  uint64_t open_ms = self->last_try_ms - self->first_try_ms;
  if (api->rules_delay_ms < 2 * open_ms + 1000) api->rules_delay_ms = 2 * open_ms + 1000;
  char message[128];
  (void)snprintf(
      message, sizeof message,
      "a new pod had the network for up to %.1f s, so each waits %.1f s before it is used",
      (double)open_ms / 1000, (double)api->rules_delay_ms / 1000);
  provider_report_warning(provider, "kubernetes.late-isolation", message);
}

static enum step after_confirmation(struct proof *self) {
  const char *letters = self->result.output;
  if (letters[0] && letters[1] == 'y') {
    return found_open(self, "kubernetes.ingress-open",
                      "another pod could connect to a pod without network");
  }
  if (letters[0] == 'n') return found_control_blocked(self);
  if (strcmp(letters, "yn\n") != 0) return found_nothing(self);
  *self->is_refuted = false;
  if (self->was_open) delay_new_pods(self);
  return STEP_DONE;
}

static enum step proof_step(struct op *op) {
  struct proof *self = container_of(op, struct proof, op);
  struct probes *probes = self->probes;
  struct provider *provider = probes->provider;
  switch (self->state) {
  case PROOF_NEW:
    provider_report_step(provider, "probes", NULL);
    self->state = PROOF_SWEEP;
    return op_try(op, probes_sweep(provider));
  case PROOF_SWEEP: return enter(self, PROOF_PUBLISH, kubernetes_loader_publish(provider));
  case PROOF_PUBLISH:
  case PROOF_CREATE:
    if (probes->asked_for > PROBE_CONTROL) return start_next(self);
    return enter(self, PROOF_CREATE, probes_create_next(probes));
  case PROOF_START: return after_start(self);
  case PROOF_CONTROL: return after_control(self);
  case PROOF_ATTEMPT: return after_attempt(self);
  case PROOF_CONFIRM: return after_confirmation(self);
  case PROOF_PAUSE: return try_once(self);
  }
  return op_fail(op, FAIL_BACKEND, "kubernetes.probe-failed", "the proof lost its way");
}

static void proof_release(struct op *op) {
  cJSON_Delete(container_of(op, struct proof, op)->pod);
}

static struct op *proof_new(struct probes *probes, bool *is_refuted) {
  static const struct op_type type = {.name = "kubernetes.prove",
                                      .step = proof_step,
                                      .release = proof_release,
                                      OP_STATE(struct proof, state, proof_state)};
  struct proof *self = OP_NEW(probes->provider->driver, &type, struct proof);
  self->probes = probes;
  self->is_refuted = is_refuted;
  return &self->op;
}

/* Removes the pods, however the proof ends. */
OP_STATES(verify_state, VERIFY_NEW, VERIFY_PROVE, VERIFY_REMOVE, VERIFY_DONE);

struct verifying {
  struct op op;
  enum verify_state state;
  struct probes probes;
  bool *is_refuted;
  struct error failure;
};

static enum step conclude(struct verifying *self) {
  const struct error *failure = &self->failure;
  self->state = VERIFY_DONE;
  if (self->op.child_error.code && self->probes.listener_uid[0]) {
    provider_report_warning(self->probes.provider, "kubernetes.probes-left",
                            self->op.child_error.message);
  }
  if (!failure->code) return STEP_DONE;
  return op_fail(&self->op, failure->code, failure->reason,
                 "prove that sandboxes have no network: %s%s", failure->message,
                 *self->is_refuted ? "; the machine refuses calls until an operator mends the "
                                     "cluster, or turns the machine's network on"
                                   : "");
}

static enum step verifying_step(struct op *op) {
  struct verifying *self = container_of(op, struct verifying, op);
  if (json_bool(self->probes.provider->settings, "network", false)) return STEP_DONE;
  if (self->state == VERIFY_NEW) {
    self->state = VERIFY_PROVE;
    return op_try(op, proof_new(&self->probes, self->is_refuted));
  }
  if (self->state == VERIFY_REMOVE) return conclude(self);
  self->state = VERIFY_REMOVE;
  self->failure = op->child_error;
  return op_try(op, probes_remove(&self->probes, self->failure.code == FAIL_UNREACHABLE));
}

/* After a cancel, the removal outlives the machine. */
static void verifying_release(struct op *op) {
  struct verifying *self = container_of(op, struct verifying, op);
  probes_fini(&self->probes);
  if (self->state == VERIFY_DONE || self->probes.asked_for == 0) return;
  op_start(probes_remove(&self->probes, true), NULL, NULL);
}

struct op *kubernetes_verify(struct provider *provider, bool *is_refuted) {
  static const struct op_type type = {.name = "kubernetes.verify",
                                      .step = verifying_step,
                                      .release = verifying_release,
                                      OP_STATE(struct verifying, state, verify_state)};
  struct verifying *self = OP_NEW(provider->driver, &type, struct verifying);
  probes_init(&self->probes, provider);
  self->is_refuted = is_refuted;
  return &self->op;
}
