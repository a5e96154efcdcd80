/* Makes a conversation's claim, or adopts the one that it has. The state names the child that has
 * just ended:
 *
 * BEGIN -> ASK -> FIND -> LOCK -> YIELD
 *           ^      |
 *           '-- CLEAR
 *
 * FIND comes if the name is taken, CLEAR if that claim is being deleted, and YIELD if a former
 * spare has the lock.
 */
#include <string.h>

#include "backends/kubernetes/api.h"
#include "backends/kubernetes/identity.h"
#include "backends/kubernetes/kubernetes.h"
#include "backends/kubernetes/lock.h"
#include "backends/kubernetes/spec.h"

enum { MAX_ATTEMPTS = 4 };

static const char WHAT[] = "create the claim";

OP_STATES(create_state, CREATE_BEGIN, CREATE_ASK, CREATE_FIND, CREATE_CLEAR, CREATE_LOCK,
          CREATE_YIELD);

struct creation {
  struct op op;
  enum create_state state;
  struct provider *provider;
  struct sandbox *sandbox;
  bool *adopted;
  struct object_name name;
  struct api_reply reply;
  struct sandbox unwanted; /* while it is destroyed */
  cJSON *holder;
  unsigned attempts;
  bool has_cleared;
};

static enum step enter(struct creation *self, enum create_state state, struct op *child) {
  self->state = state;
  return op_await(&self->op, child);
}

static enum step refuse_name(struct creation *self) {
  return op_fail(&self->op, FAIL_BACKEND, "kubernetes.name-taken", "%s: another has the name %s",
                 WHAT, self->name.text);
}

static enum step ask(struct creation *self) {
  if (++self->attempts > MAX_ATTEMPTS) return refuse_name(self);
  return enter(self, CREATE_ASK,
               api_create(self->provider, &self->reply, WHAT, API_CLAIMS,
                          claim_spec_new(self->provider, self->sandbox)));
}

/* A claim that waits for a volume has no files to keep, unless a restore has named their source. */
static bool is_blank(const cJSON *claim) {
  const cJSON *spec = json_member(claim, "spec");
  return strcmp(json_string(json_member(claim, "status"), "phase", ""), "Pending") == 0 &&
         !*json_string(spec, "volumeName", "") && !json_member(spec, "dataSource") &&
         !json_member(spec, "dataSourceRef") && !json_member(spec, "selector");
}

static bool take(struct creation *self, const cJSON *claim, bool is_new) {
  struct sandbox found = *self->sandbox;
  if (!identity_read(self->provider, claim, &found) ||
      strcmp(found.conversation, self->sandbox->conversation) != 0) {
    return false;
  }
  *self->sandbox = found;
  *self->adopted = !is_new && !is_blank(claim);
  return true;
}

static enum step lock(struct creation *self, bool is_new) {
  if (!api_reply_is_object(&self->reply)) return api_fail(&self->op, &self->reply);
  if (!take(self, self->reply.json, is_new)) return refuse_name(self);
  if (identity_is_spare(self->sandbox->conversation)) return STEP_DONE;
  return enter(self, CREATE_LOCK, lock_take(self->provider, self->reply.json, &self->holder));
}

static enum step after_finding(struct creation *self) {
  if (api_reply_says_missing(&self->reply, API_CLAIMS)) return ask(self);
  if (!api_reply_is_object(&self->reply) || !object_is_terminating(self->reply.json))
    return lock(self, false);
  if (!identity_read(self->provider, self->reply.json, &self->unwanted)) return refuse_name(self);
  if (self->has_cleared) {
    return op_fail(&self->op, FAIL_BACKEND, "kubernetes.stuck",
                   "%s: the earlier claim %s is still being deleted", WHAT, self->name.text);
  }
  self->has_cleared = true;
  return enter(self, CREATE_CLEAR, kubernetes_destroy(self->provider, &self->unwanted));
}

/* The conversation has a former spare. Our own claim has no pod, since it never had the lock. */
static enum step after_locking(struct creation *self) {
  if (!self->holder) return STEP_DONE;
  bool is_empty = !*self->adopted;
  self->unwanted = *self->sandbox;
  (void)take(self, self->holder, false);
  if (!is_empty) return STEP_DONE;
  return enter(self, CREATE_YIELD, kubernetes_destroy(self->provider, &self->unwanted));
}

static enum step creation_step(struct op *op) {
  struct creation *self = container_of(op, struct creation, op);
  switch (self->state) {
  case CREATE_BEGIN:
  case CREATE_CLEAR: return ask(self);
  case CREATE_ASK:
    if (api_reply_status(&self->reply) != API_CONFLICT) return lock(self, true);
    return enter(self, CREATE_FIND,
                 api_get(self->provider, &self->reply, WHAT, API_CLAIMS, self->name.text));
  case CREATE_FIND: return after_finding(self);
  case CREATE_LOCK: return after_locking(self);
  case CREATE_YIELD: break;
  }
  return STEP_DONE;
}

static void creation_release(struct op *op) {
  struct creation *self = container_of(op, struct creation, op);
  api_reply_fini(&self->reply);
  cJSON_Delete(self->holder);
}

struct op *kubernetes_create(struct provider *provider, struct sandbox *sandbox, bool *adopted) {
  static const struct op_type type = {.name = "kubernetes.create",
                                      .step = creation_step,
                                      .release = creation_release,
                                      OP_STATE(struct creation, state, create_state)};
  struct creation *self = OP_NEW(provider->driver, &type, struct creation);
  self->provider = provider;
  self->sandbox = sandbox;
  self->adopted = adopted;
  self->name = identity_name(provider, sandbox->conversation);
  return &self->op;
}
