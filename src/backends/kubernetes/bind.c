/* Gives a spare to a conversation. A patch that names the claim's version keeps the spare from
 * going to two conversations, and the lock keeps the conversation from getting two sandboxes. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "backends/kubernetes/api.h"
#include "backends/kubernetes/identity.h"
#include "backends/kubernetes/kubernetes.h"
#include "backends/kubernetes/lock.h"

enum {
  MAX_PATCHES = 3,
  BIND_TIMEOUT_MS = 10 * 1000, /* past this, a new sandbox is the quicker way */
};

static const char WHAT[] = "hand over the spare";

/* The state names the child that has just ended. */
OP_STATES(bind_state, BIND_NEW, BIND_CHECK, BIND_READ, BIND_PATCH, BIND_LOCK);

struct binding {
  struct op op;
  enum bind_state state;
  struct provider *provider;
  struct sandbox *sandbox;
  const char *conversation;
  char attempt[sizeof "0123456789abcdef"];
  struct api_reply reply;
  cJSON *holder;
  unsigned patches;
};

static enum step enter(struct binding *self, enum bind_state state, struct op *child) {
  self->state = state;
  return op_await(&self->op, child);
}

static enum step refuse(struct binding *self, const char *cause) {
  return op_fail(&self->op, FAIL_BACKEND, "kubernetes.name-taken", "%s: %s", WHAT, cause);
}

static enum step read_claim(struct binding *self, enum bind_state state, struct object_name name) {
  return enter(self, state, api_get(self->provider, &self->reply, WHAT, API_CLAIMS, name.text));
}

static enum step begin(struct binding *self) {
  (void)snprintf(self->attempt, sizeof self->attempt, "%016" PRIx64, random_number());
  cJSON_Delete(self->sandbox->access);
  self->sandbox->access = cJSON_CreateObject();
  cJSON_AddStringToObject(self->sandbox->access, ANNOTATION_BINDING, self->attempt);
  op_set_deadline(&self->op, BIND_TIMEOUT_MS, FAIL_UNREACHABLE, "net.timeout", WHAT);
  return read_claim(self, BIND_CHECK, identity_name(self->provider, self->conversation));
}

/* A bot that was killed may have left the conversation a claim without the lock. */
static enum step after_checking(struct binding *self) {
  if (!api_reply_says_missing(&self->reply, API_CLAIMS)) {
    if (!api_reply_is_object(&self->reply)) return api_fail(&self->op, &self->reply);
    if (!object_is_terminating(self->reply.json))
      return refuse(self, "the conversation has a sandbox");
  }
  return read_claim(self, BIND_READ, identity_name_of(self->sandbox->id));
}

static enum step patch(struct binding *self, const cJSON *claim) {
  struct api_request request = {.what = WHAT, .method = "PATCH", .json = cJSON_CreateObject()};
  cJSON *metadata = cJSON_AddObjectToObject(request.json, "metadata");
  cJSON_AddStringToObject(metadata, "resourceVersion", object_metadata(claim, "resourceVersion"));
  identity_annotate(request.json, ANNOTATION_CONVERSATION, self->conversation);
  identity_annotate(request.json, ANNOTATION_BINDING, self->attempt);
  return enter(self, BIND_PATCH,
               api_send_to(self->provider, &self->reply, request, API_CLAIMS,
                           object_metadata(claim, "name"), NULL));
}

/* Also after a conflict, which a patch that is sent twice has with itself. */
static enum step after_reading(struct binding *self) {
  const cJSON *claim = self->reply.json;
  if (!api_reply_is_object(&self->reply)) return api_fail(&self->op, &self->reply);
  struct sandbox found = {0};
  if (!identity_read(self->provider, claim, &found) || strcmp(found.id, self->sandbox->id) != 0 ||
      object_is_terminating(claim)) {
    return refuse(self, "it has been deleted");
  }
  if (strcmp(object_annotation(claim, ANNOTATION_BINDING), self->attempt) == 0 &&
      strcmp(found.conversation, self->conversation) == 0) {
    return enter(self, BIND_LOCK, lock_take(self->provider, claim, &self->holder));
  }
  if (strcmp(found.conversation, self->sandbox->conversation) != 0)
    return refuse(self, "another conversation has it");
  return ++self->patches > MAX_PATCHES ? refuse(self, "it keeps changing") : patch(self, claim);
}

static enum step binding_step(struct op *op) {
  struct binding *self = container_of(op, struct binding, op);
  switch (self->state) {
  case BIND_NEW: return begin(self);
  case BIND_CHECK: return after_checking(self);
  case BIND_READ: return after_reading(self);
  case BIND_PATCH:
    if (api_reply_status(&self->reply) != API_CONFLICT) return after_reading(self);
    return read_claim(self, BIND_READ, identity_name_of(self->sandbox->id));
  case BIND_LOCK: break;
  }
  return self->holder ? refuse(self, "the conversation has a sandbox") : STEP_DONE;
}

static void binding_release(struct op *op) {
  struct binding *self = container_of(op, struct binding, op);
  api_reply_fini(&self->reply);
  cJSON_Delete(self->holder);
}

struct op *kubernetes_bind(struct provider *provider, struct sandbox *sandbox,
                           const char *conversation) {
  static const struct op_type type = {.name = "kubernetes.bind",
                                      .step = binding_step,
                                      .release = binding_release,
                                      OP_STATE(struct binding, state, bind_state)};
  struct binding *self = OP_NEW(provider->driver, &type, struct binding);
  self->provider = provider;
  self->sandbox = sandbox;
  self->conversation = conversation;
  return &self->op;
}
