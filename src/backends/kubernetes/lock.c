#include "backends/kubernetes/lock.h"

#include <string.h>

#include "backends/kubernetes/api.h"
#include "backends/kubernetes/identity.h"

enum { MAX_ATTEMPTS = 5 };

static const char WHAT[] = "lock the conversation";

/* The state names the request just answered. */
OP_STATES(lock_state, LOCKING_NEW, LOCKING_CREATE, LOCKING_READ, LOCKING_HOLDER, LOCKING_BREAK);

struct locking {
  struct op op;
  enum lock_state state;
  struct provider *provider;
  struct sandbox sandbox; /* that wants it */
  cJSON *spec;
  cJSON **holder;
  struct api_reply lock, claim;
  unsigned attempts;
};

static enum step enter(struct locking *self, enum lock_state state, struct op *child) {
  self->state = state;
  return op_await(&self->op, child);
}

static enum step create(struct locking *self) {
  if (++self->attempts > MAX_ATTEMPTS) {
    return op_fail(&self->op, FAIL_BACKEND, "kubernetes.name-taken", "%s: the ConfigMap %s stays",
                   WHAT, object_metadata(self->spec, "name"));
  }
  return enter(self, LOCKING_CREATE,
               api_create(self->provider, &self->lock, WHAT, API_CONFIG_MAPS,
                          cJSON_Duplicate(self->spec, true)));
}

static const char *holder_id(const struct locking *self) {
  return json_string(json_member(self->lock.json, "data"), "sandbox", "");
}

static enum step after_reading(struct locking *self) {
  if (api_reply_says_missing(&self->lock, API_CONFIG_MAPS)) return create(self);
  if (!api_reply_is_object(&self->lock)) return api_fail(&self->op, &self->lock);
  if (strcmp(holder_id(self), self->sandbox.id) == 0) return STEP_DONE;
  struct object_name name = identity_name_of(holder_id(self));
  if (!*name.text) return create(self);
  return enter(self, LOCKING_HOLDER,
               api_get(self->provider, &self->claim, WHAT, API_CLAIMS, name.text));
}

/* The cluster removes a dead claim's lock too, but only after a while. */
static enum step after_reading_holder(struct locking *self) {
  if (!api_reply_is_object(&self->claim) && !api_reply_says_missing(&self->claim, API_CLAIMS))
    return api_fail(&self->op, &self->claim);
  struct sandbox found = {0};
  bool is_held = identity_read(self->provider, self->claim.json, &found) &&
                 strcmp(found.id, holder_id(self)) == 0 &&
                 strcmp(found.conversation, self->sandbox.conversation) == 0 &&
                 !object_is_terminating(self->claim.json);
  if (!is_held) {
    return enter(self, LOCKING_BREAK,
                 api_delete(self->provider, &self->lock, WHAT, API_CONFIG_MAPS, self->lock.json));
  }
  *self->holder = self->claim.json;
  self->claim.json = NULL;
  return STEP_DONE;
}

static enum step locking_step(struct op *op) {
  struct locking *self = container_of(op, struct locking, op);
  switch (self->state) {
  case LOCKING_NEW: return create(self);
  case LOCKING_CREATE:
    if (api_reply_is_object(&self->lock)) return STEP_DONE;
    if (api_reply_status(&self->lock) != API_CONFLICT) return api_fail(op, &self->lock);
    return enter(self, LOCKING_READ,
                 api_get(self->provider, &self->lock, WHAT, API_CONFIG_MAPS,
                         object_metadata(self->spec, "name")));
  case LOCKING_READ: return after_reading(self);
  case LOCKING_HOLDER: return after_reading_holder(self);
  case LOCKING_BREAK: break;
  }
  return api_reply_says_deleted(&self->lock, API_CONFIG_MAPS) ? create(self)
                                                              : api_fail(op, &self->lock);
}

static void locking_release(struct op *op) {
  struct locking *self = container_of(op, struct locking, op);
  cJSON_Delete(self->spec);
  api_reply_fini(&self->lock);
  api_reply_fini(&self->claim);
}

struct op *lock_take(struct provider *provider, const cJSON *claim, cJSON **holder) {
  static const struct op_type type = {.name = "kubernetes.lock",
                                      .step = locking_step,
                                      .release = locking_release,
                                      OP_STATE(struct locking, state, lock_state)};
  struct locking *self = OP_NEW(provider->driver, &type, struct locking);
  self->provider = provider;
  self->holder = holder;
  (void)identity_read(provider, claim, &self->sandbox);
  struct object_name name = identity_name(provider, self->sandbox.conversation);
  self->spec = identity_object_new(provider, "ConfigMap", name.text, claim);
  cJSON_AddStringToObject(cJSON_AddObjectToObject(self->spec, "data"), "sandbox", self->sandbox.id);
  return &self->op;
}
