#include "backends/docker/docker.h"

#include <string.h>

#include "backends/docker/engine.h"
#include "backends/docker/identity.h"

struct listing {
  struct op op;
  struct provider *provider;
  struct sandbox_list *found;
  struct engine_reply reply;
  bool asked;
};

static enum step ask_for_list(struct listing *self) {
  struct buffer filter = {0};
  identity_append_filter(self->provider, &filter);
  struct engine_request request = {.what = "list the containers", .method = "GET"};
  struct op *child = engine_send(self->provider, &self->reply, request,
                                 "/containers/json?all=1&filters=%s", buffer_string(&filter));
  buffer_fini(&filter);
  self->asked = true;
  return op_await(&self->op, child);
}

static enum sandbox_state state_of(const cJSON *container) {
  const char *state = json_string(container, "State", "");
  if (strcmp(state, "running") == 0) return SANDBOX_RUNNING;
  return strcmp(state, "paused") == 0 ? SANDBOX_PAUSED : SANDBOX_STOPPED;
}

static enum step listing_step(struct op *op) {
  struct listing *self = container_of(op, struct listing, op);
  if (!self->asked) return ask_for_list(self);
  if (!engine_reply_is_success(&self->reply) || !cJSON_IsArray(self->reply.json)) {
    return engine_fail(op, &self->reply, "docker.engine-error");
  }
  const cJSON *container = NULL;
  cJSON_ArrayForEach (container, self->reply.json) {
    struct sandbox sandbox = {.state = state_of(container)};
    if (!docker_identity_read(self->provider, container, &sandbox)) continue;
    struct sandbox *item = sandbox_list_add(self->found);
    if (!item) {
      return op_fail(op, FAIL_LIMIT, "docker.engine-error", "%s: too many", self->reply.what);
    }
    *item = sandbox;
  }
  return STEP_DONE;
}

static void listing_release(struct op *op) {
  engine_reply_fini(&container_of(op, struct listing, op)->reply);
}

static const struct op_type listing_type = {
    .name = "docker.list", .step = listing_step, .release = listing_release};

static struct op *docker_list(struct provider *provider, struct sandbox_list *found) {
  struct listing *self = OP_NEW(provider->driver, &listing_type, struct listing);
  self->provider = provider;
  self->found = found;
  return &self->op;
}

enum { MAX_REMOVAL_ATTEMPTS = 120 };

struct destruction {
  struct op op;
  struct provider *provider;
  struct sandbox *sandbox;
  struct engine_reply reply;
  bool asked;
  unsigned attempts;
};

/* `v` removes the anonymous volumes that an image declares, and never a named one or a folder. */
static enum step ask_to_remove(struct destruction *self) {
  self->asked = true;
  struct engine_request request = {.what = "remove the container", .method = "DELETE"};
  return op_await(&self->op, engine_send_container(self->provider, &self->reply, request,
                                                   self->sandbox->id, "?force=1&v=1"));
}

static enum step destruction_step(struct op *op) {
  struct destruction *self = container_of(op, struct destruction, op);
  const struct engine_reply *reply = &self->reply;
  if (!self->asked) return ask_to_remove(self);
  if (engine_reply_is_success(reply) || engine_reply_says_gone(reply)) return STEP_DONE;
  if (engine_reply_status(reply) != ENGINE_CONFLICT || ++self->attempts == MAX_REMOVAL_ATTEMPTS) {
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

static struct op *docker_destroy(struct provider *provider, struct sandbox *sandbox) {
  struct destruction *self = OP_NEW(provider->driver, &destruction_type, struct destruction);
  self->provider = provider;
  self->sandbox = sandbox;
  return &self->op;
}

const struct backend docker_backend = {
    .name = "docker",
    .isolated = true,
    .release = engine_release,
    .attach = docker_attach,
    .prepare = docker_prepare,
    .list = docker_list,
    .create = docker_create,
    .bind = docker_bind,
    .resume = docker_resume,
    .pause = docker_pause,
    .stop = docker_stop,
    .destroy = docker_destroy,
    .measure = docker_measure,
};
