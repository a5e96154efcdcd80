/* Gives a sandbox a running pod. The state names the child that has just ended:
 *
 *   NEW -> CLAIM -> POD -> RUN -> DELAY         or CLEAN_UP, if the pod does not start
 *           ^        |      |
 *           |<- REMOVE      |                   the pod has ended, or is another claim's
 *           |<--------------'                   it was deleted or evicted during its start
 *
 * A pod is never deleted by force: on a node that has only lost touch it would go on writing. */
#include <string.h>

#include "backends/kubernetes/api.h"
#include "backends/kubernetes/identity.h"
#include "backends/kubernetes/kubernetes.h"
#include "backends/kubernetes/pod.h"
#include "backends/kubernetes/spec.h"

enum { MAX_ROUNDS = 4 };

OP_STATES(resume_state, RESUME_NEW, RESUME_CLAIM, RESUME_POD, RESUME_REMOVE, RESUME_RUN,
          RESUME_DELAY, RESUME_CLEAN_UP);

struct resumption {
  struct op op;
  enum resume_state state;
  struct provider *provider;
  struct sandbox *sandbox;
  struct object_name name;
  struct api_reply claim, pod;
  cJSON *removed; /* the pod of the last REMOVE */
  struct error failure;
  unsigned rounds;
};

static enum step enter(struct resumption *self, enum resume_state state, struct op *child) {
  self->state = state;
  return op_await(&self->op, child);
}

static enum step read_claim(struct resumption *self) {
  self->rounds++;
  return enter(
      self, RESUME_CLAIM,
      api_get(self->provider, &self->claim, "read the claim", API_CLAIMS, self->name.text));
}

static enum step clean_up(struct resumption *self) {
  self->state = RESUME_CLEAN_UP;
  return op_try(&self->op,
                pod_remove(self->provider, self->name.text, identity_uid_of(self->sandbox->id)));
}

static enum step after_claim(struct resumption *self) {
  const cJSON *claim = self->claim.json;
  if (!api_reply_is_object(&self->claim) && !api_reply_says_missing(&self->claim, API_CLAIMS))
    return api_fail(&self->op, &self->claim);
  /* A deletion cannot be taken back, and only waits for the pod. */
  if (strcmp(object_metadata(claim, "uid"), identity_uid_of(self->sandbox->id)) != 0 ||
      object_is_terminating(claim)) {
    error_set_reason(&self->failure, FAIL_NOT_FOUND, SANDBOX_GONE,
                     "read the claim: %s has been deleted", self->name.text);
    return clean_up(self);
  }
  if (strcmp(json_string(json_member(claim, "status"), "phase", ""), "Lost") == 0) {
    return op_fail(&self->op, FAIL_BACKEND, "kubernetes.volume",
                   "read the claim: the volume of %s has been deleted", self->name.text);
  }
  return enter(self, RESUME_POD,
               api_get(self->provider, &self->pod, "read the pod", API_PODS, self->name.text));
}

static enum step run(struct resumption *self) {
  /* Until the pod is known to be gone, so that it gets an idle timer whatever fails now. */
  self->sandbox->state = SANDBOX_RUNNING;
  self->sandbox->has_restarted = true;
  cJSON *spec = pod_spec_new(self->provider, self->name.text, self->claim.json);
  self->state = RESUME_RUN;
  return op_try(&self->op, pod_run(self->provider, spec));
}

static enum step replace(struct resumption *self) {
  const cJSON *pod = self->pod.json, *status = json_member(pod, "status");
  bool stays = strcmp(object_metadata(pod, "uid"), object_metadata(self->removed, "uid")) == 0;
  if (stays || self->rounds >= MAX_ROUNDS) {
    return op_fail(&self->op, FAIL_BACKEND, "kubernetes.stuck",
                   "start the pod: the earlier pod %s is still being deleted on the node %s",
                   self->name.text, json_string(json_member(pod, "spec"), "nodeName", "(none)"));
  }
  if (strcmp(json_string(status, "reason", ""), "Evicted") == 0) {
    provider_report_warning(self->provider, "kubernetes.evicted",
                            json_string(status, "message", "a pod was evicted"));
  }
  cJSON_Delete(self->removed);
  self->removed = self->pod.json;
  self->pod.json = NULL;
  return enter(self, RESUME_REMOVE,
               pod_remove(self->provider, self->name.text, object_metadata(pod, "uid")));
}

/* A running pod of an earlier release keeps its jobs, and its loader takes today's runner. */
static enum step after_pod(struct resumption *self) {
  const cJSON *pod = self->pod.json;
  if (api_reply_says_missing(&self->pod, API_PODS)) return run(self);
  if (!api_reply_is_object(&self->pod)) return api_fail(&self->op, &self->pod);
  if (strcmp(object_owner_uid(pod), identity_uid_of(self->sandbox->id)) != 0) return replace(self);
  switch (pod_state_of(pod)) {
  case POD_RUNNING: return STEP_DONE;
  case POD_STARTING: return pod_has_current_loader(self->provider, pod) ? run(self) : replace(self);
  case POD_ENDED: break;
  }
  return replace(self);
}

/* A pod that was left would start some day, with nobody to use it. */
static enum step after_running(struct resumption *self) {
  const struct error *failure = &self->op.child_error;
  if (!failure->code) {
    uint64_t delay_ms = api_of(self->provider)->rules_delay_ms;
    return enter(self, RESUME_DELAY, op_sleep(self->op.driver, delay_ms));
  }
  if (strcmp(failure->reason, POD_LOST) == 0 && self->rounds < MAX_ROUNDS - 1)
    return read_claim(self);
  if (failure->code == FAIL_UNREACHABLE) {
    op_cancel(&self->op, failure);
    return STEP_DONE;
  }
  self->failure = *failure;
  return clean_up(self);
}

static enum step resumption_step(struct op *op) {
  struct resumption *self = container_of(op, struct resumption, op);
  switch (self->state) {
  case RESUME_NEW:
  case RESUME_REMOVE: return read_claim(self);
  case RESUME_CLAIM: return after_claim(self);
  case RESUME_POD: return after_pod(self);
  case RESUME_RUN: return after_running(self);
  case RESUME_DELAY: return STEP_DONE;
  case RESUME_CLEAN_UP: break;
  }
  if (!op->child_error.code) self->sandbox->state = SANDBOX_PAUSED;
  op_cancel(op, &self->failure);
  return STEP_DONE;
}

static void resumption_release(struct op *op) {
  struct resumption *self = container_of(op, struct resumption, op);
  api_reply_fini(&self->claim);
  api_reply_fini(&self->pod);
  cJSON_Delete(self->removed);
}

struct op *kubernetes_resume(struct provider *provider, struct sandbox *sandbox) {
  static const struct op_type type = {.name = "kubernetes.resume",
                                      .step = resumption_step,
                                      .release = resumption_release,
                                      OP_STATE(struct resumption, state, resume_state)};
  struct resumption *self = OP_NEW(provider->driver, &type, struct resumption);
  self->provider = provider;
  self->sandbox = sandbox;
  self->name = identity_name_of(sandbox->id);
  return &self->op;
}
