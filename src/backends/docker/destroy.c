#include "backends/docker/engine.h"
#include "backends/docker/ops.h"

enum { MAX_ATTEMPTS = 120 };

struct destruction {
  struct op op;
  struct provider *provider;
  struct sandbox *sandbox;
  struct engine_reply reply;
  bool asked;
  unsigned attempts;
};

/* `v` removes the anonymous volumes that an image declares, and never a named one or a folder. */
static enum step ask(struct destruction *self) {
  self->asked = true;
  struct engine_request request = {.what = "remove the container", .method = "DELETE"};
  return op_await(&self->op, engine_call_container(self->provider, &self->reply, request,
                                                   self->sandbox->id, "?force=1&v=1"));
}

static enum step destruction_step(struct op *op) {
  struct destruction *self = container_of(op, struct destruction, op);
  const struct engine_reply *reply = &self->reply;
  if (!self->asked) return ask(self);
  if (engine_reply_is_success(reply) || engine_reply_says_gone(reply)) return STEP_DONE;
  if (engine_reply_status(reply) != ENGINE_CONFLICT || ++self->attempts == MAX_ATTEMPTS) {
    return engine_fail(op, reply, "docker.engine-error");
  }
  self->asked = false; /* somebody else is removing it */
  return op_await(op, op_sleep(op->driver, ENGINE_RETRY_MS));
}

static void destruction_release(struct op *op) {
  engine_reply_fini(&container_of(op, struct destruction, op)->reply);
}

static const struct op_type destruction_type = {
    .name = "docker.destroy", .step = destruction_step, .release = destruction_release};

struct op *docker_destroy(struct provider *provider, struct sandbox *sandbox) {
  struct destruction *self = OP_NEW(provider->driver, &destruction_type, struct destruction);
  self->provider = provider;
  self->sandbox = sandbox;
  return &self->op;
}
