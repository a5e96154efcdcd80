/* Makes a conversation's container, or adopts the one that it has. */
#include <stdlib.h>
#include <string.h>

#include "backends/docker/container_spec.h"
#include "backends/docker/docker.h"
#include "backends/docker/engine.h"
#include "backends/docker/identity.h"

enum { MAX_ATTEMPTS = 40 };

/* The state names the child that has just ended. */
OP_STATES(create_state, CREATE_BEGIN, CREATE_INFO, CREATE_ASK, CREATE_WAIT, CREATE_FIND);

struct creation {
  struct op op;
  enum create_state state;
  struct provider *provider;
  struct sandbox *sandbox;
  bool *adopted;
  char *name;
  cJSON *spec;
  struct engine_reply reply;
  struct error lost_reply; /* the engine may have made the container all the same */
  unsigned attempts;
  bool pulled;
};

static enum step enter(struct creation *self, enum create_state state, struct op *child) {
  self->state = state;
  return op_await(&self->op, child);
}

static enum step ask(struct creation *self) {
  struct engine_request request = {
      .what = "create the container", .method = "POST", .json = cJSON_Duplicate(self->spec, true)};
  self->state = CREATE_ASK;
  return op_try(&self->op, engine_send(self->provider, &self->reply, request,
                                       "/containers/create?name=%s", self->name));
}

static enum step find(struct creation *self) {
  return enter(self, CREATE_FIND, engine_inspect(self->provider, &self->reply, self->name));
}

static enum step give_up(struct creation *self) {
  op_cancel(&self->op, &self->lost_reply);
  return STEP_DONE;
}

static enum step accept_created(struct creation *self) {
  if (!identity_read_id(self->reply.json, self->sandbox)) {
    return engine_fail(&self->op, &self->reply, "docker.engine-error");
  }
  const cJSON *warning = NULL;
  cJSON_ArrayForEach (warning, json_member(self->reply.json, "Warnings")) {
    const char *text = cJSON_GetStringValue(warning);
    if (text && *text) provider_report_warning(self->provider, "docker.engine-warning", text);
  }
  return STEP_DONE;
}

static enum step after_asking(struct creation *self) {
  if (self->op.child_error.code) {
    self->lost_reply = self->op.child_error;
    return self->reply.http.sent ? find(self) : give_up(self);
  }
  if (engine_reply_is_success(&self->reply)) return accept_created(self);

  int status = engine_reply_status(&self->reply);
  const char *message = engine_reply_message(&self->reply);
  /* Podman answers 500 where Docker answers 409. */
  if (status == ENGINE_CONFLICT || strstr(message, "already in use")) return find(self);
  if (status == ENGINE_NOT_FOUND && !self->pulled) { /* the image was pruned since the save */
    self->pulled = true;
    return enter(self, CREATE_WAIT, docker_prepare(self->provider));
  }
  if (strstr(message, "runtime") && json_member(self->provider->settings, "runtime")) {
    return engine_fail(&self->op, &self->reply, "docker.bad-runtime");
  }
  bool about_mount = strstr(message, "mount") != NULL;
  return engine_fail(&self->op, &self->reply,
                     about_mount ? "docker.bad-mount" : "docker.create-failed");
}

static enum step after_finding(struct creation *self) {
  const cJSON *container = self->reply.json;
  const char *status = json_string(json_member(container, "State"), "Status", "");
  /* A name is taken a little before a container exists, and until its removal is over. */
  if (engine_reply_says_gone(&self->reply) || strcmp(status, "removing") == 0) {
    if (self->lost_reply.code) return give_up(self);
    if (++self->attempts < MAX_ATTEMPTS) {
      return enter(self, CREATE_WAIT, op_sleep(self->op.driver, ENGINE_RETRY_MS));
    }
  } else if (!engine_reply_is_success(&self->reply)) {
    return engine_fail(&self->op, &self->reply, "docker.engine-error");
  } else if (docker_identity_read(self->provider, container, self->sandbox)) {
    *self->adopted = strcmp(status, "created") != 0; /* one that never ran has no files to keep */
    return STEP_DONE;
  }
  return op_fail(&self->op, FAIL_BACKEND, "docker.name-taken",
                 "create the container: another has the name %s", self->name);
}

static enum step creation_step(struct op *op) {
  struct creation *self = container_of(op, struct creation, op);
  switch (self->state) {
  case CREATE_BEGIN: {
    struct engine_request request = {.what = "read the engine's features", .method = "GET"};
    return enter(self, CREATE_INFO, engine_send(self->provider, &self->reply, request, "/info"));
  }
  case CREATE_INFO:
    if (!engine_reply_is_success(&self->reply)) {
      return engine_fail(op, &self->reply, "docker.engine-error");
    }
    self->spec = container_spec_new(self->provider, self->sandbox, self->reply.json);
    return ask(self);
  case CREATE_ASK: return after_asking(self);
  case CREATE_WAIT: return ask(self);
  case CREATE_FIND: return after_finding(self);
  }
  return STEP_DONE;
}

static void creation_release(struct op *op) {
  struct creation *self = container_of(op, struct creation, op);
  engine_reply_fini(&self->reply);
  cJSON_Delete(self->spec);
  free(self->name);
}

static const struct op_type creation_type = {.name = "docker.create",
                                             .step = creation_step,
                                             .release = creation_release,
                                             OP_STATE(struct creation, state, create_state)};

struct op *docker_create(struct provider *provider, struct sandbox *sandbox, bool *adopted) {
  struct creation *self = OP_NEW(provider->driver, &creation_type, struct creation);
  self->provider = provider;
  self->sandbox = sandbox;
  self->adopted = adopted;
  self->name = docker_identity_name(provider, sandbox->conversation);
  return &self->op;
}
