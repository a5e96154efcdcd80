#include "backends/kubernetes/probes.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "backends/kubernetes/api.h"
#include "backends/kubernetes/loader.h"
#include "backends/kubernetes/spec.h"
#include "core/memory.h"

/* A label of its own would let a policy tell the subject from a sandbox, hence an annotation. */
#define ANNOTATION_PROOF "chatluna-environment/probe-of"

enum {
  LIFE_SECONDS = 30 * 60, /* more than a pull of the image may take */
  IN_FLIGHT_MS = 2000,
  MAX_ATTEMPTS = 8, /* requests for one pod */
  MAX_PAGES = 1000,
};

/* The proofs under way. They are those of every machine and thread, which may share a namespace. */
static struct {
  uv_once_t once;
  uv_mutex_t mutex;
  struct list proofs;
} running = {.once = UV_ONCE_INIT};

static void init_running(void) {
  if (uv_mutex_init(&running.mutex)) abort();
  list_init(&running.proofs);
}

static void lock_running(void) {
  uv_once(&running.once, init_running);
  uv_mutex_lock(&running.mutex);
}

static bool is_running(const char *proof_id) {
  bool is_found = false;
  lock_running();
  list_for_each (node, &running.proofs) {
    is_found |= strcmp(container_of(node, struct probes, in_running)->id, proof_id) == 0;
  }
  uv_mutex_unlock(&running.mutex);
  return is_found;
}

void probes_init(struct probes *probes, struct provider *provider) {
  static const char *const ROLES[PROBE_COUNT] = {"listener", "control", "subject"};
  *probes = (struct probes){.provider = provider};
  (void)snprintf(probes->id, sizeof probes->id, "%016" PRIx64, random_number());
  for (size_t role = 0; role < PROBE_COUNT; role++) {
    (void)snprintf(probes->names[role].text, sizeof probes->names[role].text,
                   "chatluna-probe-%s-%s", probes->id, ROLES[role]);
  }
  lock_running();
  list_append(&running.proofs, &probes->in_running);
  uv_mutex_unlock(&running.mutex);
}

void probes_fini(struct probes *probes) {
  lock_running();
  list_remove(&probes->in_running);
  uv_mutex_unlock(&running.mutex);
}

static void put(cJSON *object, const char *key, cJSON *value) {
  cJSON_DeleteItemFromObjectCaseSensitive(object, key);
  cJSON_AddItemToObject(object, key, value);
}

/* Some network plugins leave a pod without an owner alone, and a sandbox's pod has one. */
static cJSON *owners_new(const struct probes *probes) {
  cJSON *owners = cJSON_CreateArray(), *owner = cJSON_CreateObject();
  cJSON_AddItemToArray(owners, owner);
  cJSON_AddStringToObject(owner, "apiVersion", "v1");
  cJSON_AddStringToObject(owner, "kind", "Pod");
  cJSON_AddStringToObject(owner, "name", probes->names[PROBE_LISTENER].text);
  cJSON_AddStringToObject(owner, "uid", probes->listener_uid);
  cJSON_AddTrueToObject(owner, "controller");
  return owners;
}

static cJSON *probe_spec_new(const struct probes *probes, enum probe_role role) {
  static const char *const COMMAND[] = {LOADER_PATH, "listen"};
  static const char SMALL[] = "{\"requests\":{\"cpu\":\"10m\",\"memory\":\"16Mi\"},"
                              "\"limits\":{\"cpu\":\"250m\",\"memory\":\"128Mi\"}}";
  cJSON *pod = pod_spec_new(probes->provider, probes->names[role].text, NULL);
  cJSON *metadata = cJSON_GetObjectItem(pod, "metadata"), *spec = cJSON_GetObjectItem(pod, "spec");
  cJSON *container = cJSON_GetArrayItem(cJSON_GetObjectItem(spec, "containers"), 0);
  if (role != PROBE_SUBJECT) {
    put(cJSON_GetObjectItem(metadata, "labels"), LABEL_NETWORK, cJSON_CreateString("open"));
  }
  if (role != PROBE_LISTENER) put(metadata, "ownerReferences", owners_new(probes));
  identity_annotate(pod, ANNOTATION_PROOF, probes->id);
  put(spec, "activeDeadlineSeconds", cJSON_CreateNumber(LIFE_SECONDS));
  put(container, "command", cJSON_CreateStringArray(COMMAND, 2));
  if (!probes->is_full_size) put(container, "resources", cJSON_Parse(SMALL));
  return pod;
}

struct creation {
  struct op op;
  struct probes *probes;
  enum probe_role role;
  unsigned attempts;
  struct api_reply reply;
};

static const char CREATE[] = "create a probe pod";

static enum step ask_to_create(struct creation *self) {
  self->attempts++;
  return op_await(&self->op, api_create(self->probes->provider, &self->reply, CREATE, API_PODS,
                                        probe_spec_new(self->probes, self->role)));
}

static enum step creation_step(struct op *op) {
  struct creation *self = container_of(op, struct creation, op);
  struct probes *probes = self->probes;
  if (self->attempts == 0 || api_reply_says_missing(&self->reply, API_PODS))
    return self->attempts < MAX_ATTEMPTS ? ask_to_create(self) : api_fail(op, &self->reply);
  /* The request was sent twice, or lost a race for the count of a quota. */
  if (api_reply_status(&self->reply) == API_CONFLICT && self->attempts++ < MAX_ATTEMPTS) {
    return op_await(op, api_get(probes->provider, &self->reply, CREATE, API_PODS,
                                probes->names[self->role].text));
  }
  if (api_reply_is_object(&self->reply)) {
    if (self->role != PROBE_LISTENER) return STEP_DONE;
    (void)snprintf(probes->listener_uid, sizeof probes->listener_uid, "%s",
                   object_metadata(self->reply.json, "uid"));
    return STEP_DONE;
  }
  struct error refusal = {0};
  api_reply_explain(&self->reply, &refusal);
  /* A LimitRange may forbid so small a pod, or a quota ask for a limit that only a sandbox has. */
  bool is_full = strstr(refusal.message, "exceeded quota") != NULL;
  if (api_reply_status(&self->reply) == API_FORBIDDEN && !is_full && !probes->is_full_size) {
    probes->is_full_size = true;
    return ask_to_create(self);
  }
  if (!is_full) return api_fail(op, &self->reply);
  provider_report_step(probes->provider, "admission", NULL);
  return op_fail(op, FAIL_LIMIT, "kubernetes.no-probe-room", "%s", refusal.message);
}

static void creation_release(struct op *op) {
  api_reply_fini(&container_of(op, struct creation, op)->reply);
}

struct op *probes_create_next(struct probes *probes) {
  static const struct op_type type = {
      .name = "kubernetes.create-probe", .step = creation_step, .release = creation_release};
  struct creation *self = OP_NEW(probes->provider->driver, &type, struct creation);
  self->probes = probes;
  self->role = (enum probe_role)probes->asked_for++;
  return &self->op;
}

/* It has nothing to finish, and a pod that lingers would count against the quota. */
static struct op *delete_probe(struct provider *provider, struct api_reply *reply,
                               const char *name) {
  struct api_request request = {.what = "delete a probe pod", .method = "DELETE"};
  return api_send_to(provider, reply, request, API_PODS, name, "gracePeriodSeconds=0");
}

struct removal {
  struct op op;
  struct probes probes; /* its provider is retained */
  unsigned left;
  bool repeats, has_asked;
  struct api_reply reply;
};

static enum step removal_step(struct op *op) {
  struct removal *self = container_of(op, struct removal, op);
  if (self->has_asked && !api_reply_says_deleted(&self->reply, API_PODS)) {
    return api_fail(op, &self->reply);
  }
  if (self->left > 0) {
    self->has_asked = true;
    const char *name = self->probes.names[--self->left].text;
    return op_await(op, delete_probe(self->probes.provider, &self->reply, name));
  }
  if (!self->repeats || !self->has_asked) return STEP_DONE;
  self->repeats = false;
  self->left = self->probes.asked_for;
  return op_await(op, op_sleep(op->driver, IN_FLIGHT_MS));
}

static void removal_release(struct op *op) {
  struct removal *self = container_of(op, struct removal, op);
  api_reply_fini(&self->reply);
  provider_release(self->probes.provider);
}

struct op *probes_remove(const struct probes *probes, bool may_be_in_flight) {
  static const struct op_type type = {
      .name = "kubernetes.remove-probes", .step = removal_step, .release = removal_release};
  struct removal *self = OP_NEW(probes->provider->driver, &type, struct removal);
  self->probes = *probes;
  provider_retain(probes->provider);
  self->left = probes->asked_for;
  self->repeats = may_be_in_flight;
  return &self->op;
}

struct sweep {
  struct op op;
  struct provider *provider;
  struct api_reply page, reply;
  const cJSON *pod; /* of the page; the last that was looked at */
  unsigned pages;
};

static bool is_left_over(const cJSON *pod) {
  const char *proof_id = object_annotation(pod, ANNOTATION_PROOF);
  return *proof_id && !is_running(proof_id);
}

static enum step ask_for_page(struct sweep *self, const char *token) {
  char *selector = string_format(LABEL_INSTALLATION "=%s", self->provider->installation);
  struct op *child =
      api_list(self->provider, &self->page, "list the pods", API_PODS, selector, token);
  free(selector);
  self->pod = NULL;
  self->pages++;
  return op_await(&self->op, child);
}

static enum step sweep_step(struct op *op) {
  struct sweep *self = container_of(op, struct sweep, op);
  if (self->pages == 0) return ask_for_page(self, "");
  if (!api_reply_is_success(&self->page)) return api_fail(op, &self->page);
  const cJSON *items = json_member(self->page.json, "items");
  self->pod = self->pod ? self->pod->next : cJSON_GetArrayItem(items, 0);
  while (self->pod && !is_left_over(self->pod)) self->pod = self->pod->next;
  if (self->pod) {
    const char *name = object_metadata(self->pod, "name");
    /* Without a name, the request would delete every pod. */
    if (!*name) return api_fail(op, &self->page);
    return op_await(op, delete_probe(self->provider, &self->reply, name));
  }
  const char *token = object_metadata(self->page.json, "continue");
  return *token && self->pages < MAX_PAGES ? ask_for_page(self, token) : STEP_DONE;
}

static void sweep_release(struct op *op) {
  struct sweep *self = container_of(op, struct sweep, op);
  api_reply_fini(&self->page);
  api_reply_fini(&self->reply);
}

struct op *probes_sweep(struct provider *provider) {
  static const struct op_type type = {
      .name = "kubernetes.sweep-probes", .step = sweep_step, .release = sweep_release};
  struct sweep *self = OP_NEW(provider->driver, &type, struct sweep);
  self->provider = provider;
  return &self->op;
}
