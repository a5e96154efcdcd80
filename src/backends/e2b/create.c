/* Making a conversation's sandbox, and never a second one. The state names the step just finished:
 *
 *   NEW -> FIND -> POST (once more on the older route) -> WAIT <-> RECOVER
 *
 * WAIT and RECOVER follow a POST whose outcome is unknown, and look for the sandbox by its labels.
 * One that appears later still is adopted by the conversation's next FIND. A connection test has no
 * next one, so its sandbox pauses by itself and stays in E2B's dashboard. */
#include <stdlib.h>
#include <string.h>

#include "backends/e2b/e2b.h"
#include "backends/e2b/formats/records.h"
#include "backends/e2b/service.h"

enum { CREATE_TIMEOUT_MS = 120 * 1000, FIRST_LOOK_MS = 250, MAX_LOOKS = 5 };

OP_STATES(create_state, CREATE_BEGIN, CREATE_FIND, CREATE_POST, CREATE_WAIT, CREATE_RECOVER);

struct creation {
  struct op op;
  struct provider *provider;
  struct sandbox *sandbox;
  bool *adopted;
  enum create_state state;
  bool uses_old_route;
  struct e2b_reply reply;
  struct sandbox_list found;
  unsigned looks;
  struct error post_error;
};

static struct op *find(struct creation *self) {
  return e2b_find(self->provider, self->sandbox->conversation, &self->found);
}

static enum step take_found(struct creation *self) {
  const struct sandbox *found = &self->found.items[0];
  memcpy(self->sandbox->id, found->id, sizeof found->id);
  memcpy(self->sandbox->stamp, found->stamp, sizeof found->stamp);
  return STEP_DONE;
}

static enum step post(struct creation *self, bool uses_old_route) {
  cJSON *record = record_for_create(self->provider, self->sandbox);
  if (uses_old_route) cJSON_AddTrueToObject(record, "secure");
  char *body = json_print(record);
  struct e2b_request request = {
      .what = "create the sandbox",
      .method = "POST",
      .body = body,
      .body_length = strlen(body),
      .timeout_ms = CREATE_TIMEOUT_MS,
  };
  struct op *child = control_send(self->provider, &self->reply, request, "%s/sandboxes",
                                  uses_old_route ? "" : "/v2");
  free(body);
  cJSON_Delete(record);
  self->state = CREATE_POST;
  self->uses_old_route = uses_old_route;
  return op_try(&self->op, child);
}

static enum step fail_as_posted(struct creation *self) {
  if (!self->post_error.code) return service_fail(&self->op, self->provider, &self->reply);
  op_cancel(&self->op, &self->post_error);
  return STEP_DONE;
}

static enum step look_later(struct creation *self) {
  if (self->looks == MAX_LOOKS) return fail_as_posted(self);
  self->state = CREATE_WAIT;
  return op_await(&self->op, op_sleep(self->op.driver, (uint64_t)FIRST_LOOK_MS << self->looks++));
}

static enum step accept_created(struct creation *self) {
  struct error error = {0};
  service_of(self->provider)->lacks_v2 = self->uses_old_route;
  if (record_read_access(self->reply.json, self->provider->settings, self->sandbox, &error)) {
    cJSON_AddTrueToObject(self->sandbox->access, "isNew"); /* for the resume that follows */
  } else {
    op_cancel(&self->op, &error);
  }
  return STEP_DONE;
}

static enum step after_post(struct creation *self) {
  const struct e2b_reply *reply = &self->reply;
  self->post_error = self->op.child_error;
  if (self->post_error.code) return reply->http.sent ? look_later(self) : fail_as_posted(self);
  if (reply_is_success(reply)) {
    return record_read_id(reply->json, self->sandbox) ? accept_created(self) : look_later(self);
  }
  if (reply_may_lack_route(reply) && !self->uses_old_route) return post(self, true);
  bool may_exist =
      reply_status(reply) >= STATUS_SERVER_ERROR && reply_retry(reply) != RETRY_REFUSED;
  return may_exist ? look_later(self) : fail_as_posted(self);
}

static enum step creation_step(struct op *op) {
  struct creation *self = container_of(op, struct creation, op);
  switch (self->state) {
  case CREATE_BEGIN: self->state = CREATE_FIND; return op_await(op, find(self));
  case CREATE_FIND:
    *self->adopted = self->found.count > 0;
    return *self->adopted ? take_found(self) : post(self, service_of(self->provider)->lacks_v2);
  case CREATE_POST: return after_post(self);
  case CREATE_WAIT: self->state = CREATE_RECOVER; return op_try(op, find(self));
  case CREATE_RECOVER: break;
  }
  if (self->found.count > 0) return take_found(self);
  return op->child_error.code ? fail_as_posted(self) : look_later(self);
}

static void creation_release(struct op *op) {
  struct creation *self = container_of(op, struct creation, op);
  reply_fini(&self->reply);
  sandbox_list_fini(&self->found);
}

struct op *e2b_create(struct provider *provider, struct sandbox *sandbox, bool *adopted) {
  static const struct op_type type = {.name = "e2b.create",
                                      .step = creation_step,
                                      .release = creation_release,
                                      OP_STATE(struct creation, state, create_state)};
  struct creation *self = OP_NEW(provider->driver, &type, struct creation);
  self->provider = provider;
  self->sandbox = sandbox;
  self->adopted = adopted;
  return &self->op;
}
