/* Gives a spare container its conversation's name. Labels cannot change, so the name is the
 * binding, and the engine's refusal of a second container of one name keeps it single. */
#include <stdlib.h>
#include <string.h>

#include "backends/docker/docker.h"
#include "backends/docker/engine.h"
#include "backends/docker/identity.h"

/* Past this, a new container is the quicker way. */
enum { RENAME_TIMEOUT_MS = 10 * 1000 };

/* The state names the request just answered. */
OP_STATES(bind_state, BIND_NEW, BIND_RENAME, BIND_INSPECT);

struct binding {
  struct op op;
  enum bind_state state;
  struct provider *provider;
  struct sandbox *sandbox;
  const char *conversation;
  struct engine_reply reply;
  struct error failure;
};

static enum step rename_container(struct binding *self) {
  struct engine_request request = {
      .what = "rename the container", .method = "POST", .timeout_ms = RENAME_TIMEOUT_MS};
  char *name = docker_identity_name(self->provider, self->conversation);
  struct op *child = engine_send(self->provider, &self->reply, request,
                                 "/containers/%s/rename?name=%s", self->sandbox->id, name);
  free(name);
  self->state = BIND_RENAME;
  return op_try(&self->op, child);
}

/* A reply may be lost, and a request that is sent again is refused since it has that name now. */
static enum step after_renaming(struct binding *self) {
  self->failure = self->op.child_error;
  if (!self->failure.code) {
    if (engine_reply_is_success(&self->reply)) return STEP_DONE;
    engine_reply_explain(&self->reply, "docker.engine-error", &self->failure);
  }
  self->state = BIND_INSPECT;
  return op_await(&self->op, engine_inspect(self->provider, &self->reply, self->sandbox->id));
}

static enum step binding_step(struct op *op) {
  struct binding *self = container_of(op, struct binding, op);
  switch (self->state) {
  case BIND_NEW: return rename_container(self);
  case BIND_RENAME: return after_renaming(self);
  case BIND_INSPECT: break;
  }
  struct sandbox found = {0};
  bool is_bound = docker_identity_read(self->provider, self->reply.json, &found) &&
                  strcmp(found.conversation, self->conversation) == 0;
  if (!is_bound) op_cancel(op, &self->failure);
  return STEP_DONE;
}

static void binding_release(struct op *op) {
  engine_reply_fini(&container_of(op, struct binding, op)->reply);
}

struct op *docker_bind(struct provider *provider, struct sandbox *sandbox,
                       const char *conversation) {
  static const struct op_type type = {.name = "docker.bind",
                                      .step = binding_step,
                                      .release = binding_release,
                                      OP_STATE(struct binding, state, bind_state)};
  struct binding *self = OP_NEW(provider->driver, &type, struct binding);
  self->provider = provider;
  self->sandbox = sandbox;
  self->conversation = conversation;
  return &self->op;
}
