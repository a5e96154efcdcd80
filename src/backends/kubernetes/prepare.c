/* Asks whether the cluster would take a sandbox, and makes none. Each step has its own request, so
 * that a failure names it: address, credentials, rights, admission. */
#include <string.h>

#include "backends/kubernetes/api.h"
#include "backends/kubernetes/kubernetes.h"
#include "backends/kubernetes/probes.h"
#include "backends/kubernetes/spec.h"

/* No conversation's key has a dot. */
#define DRY_RUN_KEY "dry.run"

/* The Role of js/service/kinds/kubernetes/manifest.yaml. */
static const struct right {
  const char *verb, *resource, *subresource;
} RIGHTS[] = {
    {"get", API_PODS, ""},         {"list", API_PODS, ""},          {"create", API_PODS, ""},
    {"delete", API_PODS, ""},      {"get", API_PODS, "exec"},       {"create", API_PODS, "exec"},
    {"get", API_CLAIMS, ""},       {"list", API_CLAIMS, ""},        {"create", API_CLAIMS, ""},
    {"patch", API_CLAIMS, ""},     {"delete", API_CLAIMS, ""},      {"get", API_CONFIG_MAPS, ""},
    {"list", API_CONFIG_MAPS, ""}, {"create", API_CONFIG_MAPS, ""}, {"delete", API_CONFIG_MAPS, ""},
    {"list", "events", ""},
};

/* The state names the request just answered. */
OP_STATES(prepare_state, PREPARE_NEW, PREPARE_VERSION, PREPARE_RIGHT, PREPARE_SWEEP, PREPARE_POD,
          PREPARE_CLAIM);

struct preparation {
  struct op op;
  enum prepare_state state;
  struct provider *provider;
  struct api_reply reply;
  size_t right;
  struct buffer missing;
};

static enum step ask_version(struct preparation *self) {
  provider_report_step(self->provider, "address",
                       json_string(self->provider->settings, "server", NULL));
  self->state = PREPARE_VERSION;
  struct api_request request = {.what = "ask for the cluster's version", .method = "GET"};
  return op_try(&self->op, api_send(self->provider, &self->reply, request, "/version"));
}

/* One review for each right, since a review of all rules is incomplete under a cloud's own
 * authorizer. */
static enum step ask_right(struct preparation *self) {
  const struct right *right = &RIGHTS[self->right];
  struct api_request request = {
      .what = "ask for the account's rights", .method = "POST", .json = cJSON_CreateObject()};
  cJSON *attributes =
      cJSON_AddObjectToObject(cJSON_AddObjectToObject(request.json, "spec"), "resourceAttributes");
  cJSON_AddStringToObject(attributes, "namespace", api_of(self->provider)->namespace_name);
  cJSON_AddStringToObject(attributes, "verb", right->verb);
  cJSON_AddStringToObject(attributes, "resource", right->resource);
  cJSON_AddStringToObject(attributes, "subresource", right->subresource);
  self->state = PREPARE_RIGHT;
  return op_await(&self->op, api_send(self->provider, &self->reply, request,
                                      "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews"));
}

static bool is_loopback(const char *server) {
  return strstr(server, "://127.") || strstr(server, "://localhost:") || strstr(server, "://[::1]");
}

static enum step fail_to_reach(struct preparation *self) {
  const struct error *failure = &self->op.child_error;
  if (strcmp(failure->reason, "net.refused") == 0 &&
      is_loopback(json_string(self->provider->settings, "server", ""))) {
    return op_fail(&self->op, failure->code, "kubernetes.loopback", "%s", failure->message);
  }
  if (strcmp(failure->reason, "net.untrusted") == 0) {
    return op_fail(&self->op, failure->code, "kubernetes.untrusted", "%s", failure->message);
  }
  if (strcmp(failure->reason, "kubernetes.token-file") == 0) {
    provider_report_step(self->provider, "credentials", NULL);
  }
  op_cancel(&self->op, failure);
  return STEP_DONE;
}

/* A refusal shows that the address is right, and the next step says what is not. */
static enum step after_version(struct preparation *self) {
  if (self->op.child_error.code) return fail_to_reach(self);
  int status = api_reply_status(&self->reply);
  const char *version = json_string(self->reply.json, "gitVersion", NULL);
  if (!version && status != API_UNAUTHORIZED && status != API_FORBIDDEN) {
    return api_fail(&self->op, &self->reply);
  }
  provider_report_step(self->provider, "credentials", NULL);
  return ask_right(self);
}

static enum step after_right(struct preparation *self) {
  const char *namespace_name = api_of(self->provider)->namespace_name;
  const cJSON *allowed = json_member(json_member(self->reply.json, "status"), "allowed");
  if (!api_reply_is_success(&self->reply) || !cJSON_IsBool(allowed)) {
    return api_fail(&self->op, &self->reply);
  }
  if (self->right == 0) provider_report_step(self->provider, "rights", namespace_name);
  const struct right *right = &RIGHTS[self->right++];
  if (cJSON_IsFalse(allowed)) {
    buffer_printf(&self->missing, "%s%s %s%s%s", self->missing.length ? ", " : "", right->verb,
                  right->resource, *right->subresource ? "/" : "", right->subresource);
  }
  if (self->right < COUNT_OF(RIGHTS)) return ask_right(self);
  if (self->missing.length) {
    return op_fail(&self->op, FAIL_AUTH, "kubernetes.missing-rights",
                   "use the namespace %s: the account may not %s", namespace_name,
                   buffer_string(&self->missing));
  }
  provider_report_step(self->provider, "admission", NULL);
  self->state = PREPARE_SWEEP; /* leftovers count against a quota */
  return op_try(&self->op, probes_sweep(self->provider));
}

static enum step dry_run(struct preparation *self, enum prepare_state state) {
  static const struct sandbox sandbox = {.conversation = DRY_RUN_KEY};
  struct provider *provider = self->provider;
  bool is_pod = state == PREPARE_POD;
  struct api_request request = {
      .what = is_pod ? "create a pod" : "create a claim",
      .method = "POST",
      .json = is_pod ? pod_spec_new(provider, identity_name(provider, DRY_RUN_KEY).text, NULL)
                     : claim_spec_new(provider, &sandbox),
  };
  self->state = state;
  return op_await(&self->op, api_send_to(provider, &self->reply, request,
                                         is_pod ? API_PODS : API_CLAIMS, NULL, "dryRun=All"));
}

static enum step prepare_step(struct op *op) {
  struct preparation *self = container_of(op, struct preparation, op);
  bool succeeded = api_reply_is_success(&self->reply);
  switch (self->state) {
  case PREPARE_NEW: return ask_version(self);
  case PREPARE_VERSION: return after_version(self);
  case PREPARE_RIGHT: return after_right(self);
  case PREPARE_SWEEP: return dry_run(self, PREPARE_POD);
  case PREPARE_POD: return succeeded ? dry_run(self, PREPARE_CLAIM) : api_fail(op, &self->reply);
  case PREPARE_CLAIM: break;
  }
  return succeeded ? STEP_DONE : api_fail(op, &self->reply);
}

static void prepare_release(struct op *op) {
  struct preparation *self = container_of(op, struct preparation, op);
  api_reply_fini(&self->reply);
  buffer_fini(&self->missing);
}

struct op *kubernetes_prepare(struct provider *provider) {
  static const struct op_type type = {.name = "kubernetes.prepare",
                                      .step = prepare_step,
                                      .release = prepare_release,
                                      OP_STATE(struct preparation, state, prepare_state)};
  struct preparation *self = OP_NEW(provider->driver, &type, struct preparation);
  self->provider = provider;
  return &self->op;
}
