/* Deleting pods and claims: to sleep is to lose the pod, and to be destroyed is to lose both. */
#include <stdlib.h>
#include <string.h>

#include "backends/kubernetes/api.h"
#include "backends/kubernetes/identity.h"
#include "backends/kubernetes/kubernetes.h"
#include "backends/kubernetes/pod.h"
#include "core/memory.h"

enum { POD_WAIT_MS = 30 * 1000, CLAIM_WAIT_MS = 10 * 1000 };

/* The state names the child that has just ended. */
OP_STATES(removal_state, REMOVAL_NEW, REMOVAL_READ, REMOVAL_DELETE);

struct removal {
  struct op op;
  enum removal_state state;
  struct provider *provider;
  const char *resource, *what;
  char *name;
  char *uid; /* its own or its owner's; NULL is any */
  struct api_reply reply;
  uint64_t waited_ms;
};

static enum step look_again_soon(struct removal *self) {
  uint64_t delay_ms = poll_delay_ms(self->waited_ms);
  self->waited_ms += delay_ms;
  self->state = REMOVAL_NEW;
  return op_await(&self->op, op_sleep(self->op.driver, delay_ms));
}

static enum step after_looking(struct removal *self) {
  const cJSON *object = self->reply.json;
  if (api_reply_says_missing(&self->reply, self->resource)) return STEP_DONE;
  if (!api_reply_is_object(&self->reply)) return api_fail(&self->op, &self->reply);
  const char *uid = object_metadata(object, "uid");
  if (self->uid && strcmp(self->uid, uid) != 0 && strcmp(self->uid, object_owner_uid(object)) != 0)
    return STEP_DONE;
  free(self->uid);
  self->uid = string_copy(uid); /* a namesake that comes later is not ours to delete */
  bool is_pod = strcmp(self->resource, API_PODS) == 0;
  bool is_overdue = self->waited_ms >= (is_pod ? POD_WAIT_MS : CLAIM_WAIT_MS);
  if (object_is_terminating(object)) return is_overdue ? STEP_DONE : look_again_soon(self);
  if (is_overdue) {
    return op_fail(&self->op, FAIL_BACKEND, "kubernetes.api-error", "%s: the server keeps it",
                   self->what);
  }
  self->state = REMOVAL_DELETE;
  return op_await(&self->op,
                  api_delete(self->provider, &self->reply, self->what, self->resource, object));
}

static enum step removal_step(struct op *op) {
  struct removal *self = container_of(op, struct removal, op);
  switch (self->state) {
  case REMOVAL_NEW:
    self->state = REMOVAL_READ;
    return op_await(op,
                    api_get(self->provider, &self->reply, self->what, self->resource, self->name));
  case REMOVAL_READ: return after_looking(self);
  case REMOVAL_DELETE: break;
  }
  return api_reply_says_deleted(&self->reply, self->resource) ? look_again_soon(self)
                                                              : api_fail(op, &self->reply);
}

static void removal_release(struct op *op) {
  struct removal *self = container_of(op, struct removal, op);
  free(self->name);
  free(self->uid);
  api_reply_fini(&self->reply);
}

static struct op *removal_new(struct provider *provider, const char *resource, const char *what,
                              const char *name, const char *uid) {
  static const struct op_type type = {.name = "kubernetes.remove",
                                      .step = removal_step,
                                      .release = removal_release,
                                      OP_STATE(struct removal, state, removal_state)};
  struct removal *self = OP_NEW(provider->driver, &type, struct removal);
  self->provider = provider;
  self->resource = resource;
  self->what = what;
  self->name = string_copy(name);
  self->uid = string_copy(uid);
  return &self->op;
}

struct op *pod_remove(struct provider *provider, const char *name, const char *owner_uid) {
  return removal_new(provider, API_PODS, "delete the pod", name, owner_uid);
}

struct op *kubernetes_pause(struct provider *provider, struct sandbox *sandbox) {
  return pod_remove(provider, identity_name_of(sandbox->id).text, identity_uid_of(sandbox->id));
}

/* The state names the child that has just ended. */
OP_STATES(destroy_state, DESTROY_NEW, DESTROY_READ, DESTROY_POD, DESTROY_CLAIM);

struct destruction {
  struct op op;
  enum destroy_state state;
  struct provider *provider;
  const struct sandbox *sandbox;
  struct object_name name;
  struct api_reply reply;
};

static enum step enter(struct destruction *self, enum destroy_state state, struct op *child) {
  self->state = state;
  return op_await(&self->op, child);
}

/* The pod goes first. A claim that is being deleted is not listed, so if the bot were killed in
 * between, its pod would run for ever. */
static enum step destruction_step(struct op *op) {
  struct destruction *self = container_of(op, struct destruction, op);
  const char *name = self->name.text, *uid = identity_uid_of(self->sandbox->id);
  switch (self->state) {
  case DESTROY_NEW:
    if (!identity_is_spare(self->sandbox->conversation)) break;
    return enter(self, DESTROY_READ,
                 api_get(self->provider, &self->reply, "delete the claim", API_CLAIMS, name));
  case DESTROY_READ:
    if (!api_reply_is_object(&self->reply) && !api_reply_says_missing(&self->reply, API_CLAIMS))
      return api_fail(op, &self->reply);
    if (identity_is_bound_elsewhere(self->reply.json, self->sandbox)) return STEP_DONE;
    break;
  case DESTROY_POD:
    return enter(self, DESTROY_CLAIM,
                 removal_new(self->provider, API_CLAIMS, "delete the claim", name, uid));
  case DESTROY_CLAIM: return STEP_DONE;
  }
  return enter(self, DESTROY_POD, pod_remove(self->provider, name, uid));
}

static void destruction_release(struct op *op) {
  api_reply_fini(&container_of(op, struct destruction, op)->reply);
}

struct op *kubernetes_destroy(struct provider *provider, struct sandbox *sandbox) {
  static const struct op_type type = {.name = "kubernetes.destroy",
                                      .step = destruction_step,
                                      .release = destruction_release,
                                      OP_STATE(struct destruction, state, destroy_state)};
  struct destruction *self = OP_NEW(provider->driver, &type, struct destruction);
  self->provider = provider;
  self->sandbox = sandbox;
  self->name = identity_name_of(sandbox->id);
  return &self->op;
}
