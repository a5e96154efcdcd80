#include <string.h>

#include "backends/docker/engine.h"
#include "backends/docker/identity.h"
#include "backends/docker/ops.h"

struct listing {
  struct op op;
  struct provider *provider;
  struct sandbox_list *found;
  struct engine_reply reply;
  bool asked;
};

static enum step ask(struct listing *self) {
  struct buffer filter = {0};
  identity_append_filter(self->provider, &filter);
  struct engine_request request = {.what = "list the containers", .method = "GET"};
  struct op *child = engine_call(self->provider, &self->reply, request,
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
  if (!self->asked) return ask(self);
  if (!engine_reply_is_success(&self->reply) || !cJSON_IsArray(self->reply.json)) {
    return engine_fail(op, &self->reply, "docker.engine-error");
  }
  const cJSON *container = NULL;
  cJSON_ArrayForEach (container, self->reply.json) {
    struct sandbox sandbox = {.state = state_of(container)};
    if (!identity_read(self->provider, container, &sandbox)) continue;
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

struct op *docker_list(struct provider *provider, struct sandbox_list *found) {
  struct listing *self = OP_NEW(provider->driver, &listing_type, struct listing);
  self->provider = provider;
  self->found = found;
  return &self->op;
}
