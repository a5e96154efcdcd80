/* The size of a container's own layer, which the engine finds by walking it. Docker has no portable
 * hard limit on that. The walk misses mounts, an image's own volumes, empty files, and files that
 * are deleted but open. With overlay2 it counts a sparse file in full. */
#include <string.h>

#include "backends/docker/docker.h"
#include "backends/docker/engine.h"

struct measurement {
  struct op op;
  struct provider *provider;
  const char *id;
  uint64_t *bytes;
  struct engine_reply reply;
  bool asked;
};

static enum step measurement_step(struct op *op) {
  struct measurement *self = container_of(op, struct measurement, op);
  const struct engine_reply *reply = &self->reply;
  if (!self->asked) {
    self->asked = true;
    struct engine_request request = {.what = "measure the container", .method = "GET"};
    return op_await(
        op, engine_send_container(self->provider, &self->reply, request, self->id, "/json?size=1"));
  }
  /* A path that is too long ends the walk. Older engines then give -1, and newer ones fail. */
  bool is_success = engine_reply_is_success(reply);
  if (is_success ? json_number(reply->json, "SizeRw", 0) < 0
                 : strstr(engine_reply_message(reply), "name too long") != NULL) {
    return op_fail(op, FAIL_LIMIT, SANDBOX_UNMEASURABLE, "%s: the engine cannot walk its files",
                   reply->what);
  }
  if (!is_success) return engine_fail(op, reply, "docker.engine-error");
  if (!cJSON_IsNumber(json_member(reply->json, "SizeRw"))) {
    return op_fail(op, FAIL_BACKEND, "docker.engine-error", "%s: no size in the reply",
                   reply->what);
  }
  *self->bytes = json_uint(reply->json, "SizeRw", UINT64_MAX);
  return STEP_DONE;
}

static void measurement_release(struct op *op) {
  engine_reply_fini(&container_of(op, struct measurement, op)->reply);
}

struct op *docker_measure(struct provider *provider, const char *id, uint64_t *bytes) {
  static const struct op_type type = {
      .name = "docker.measure", .step = measurement_step, .release = measurement_release};
  struct measurement *self = OP_NEW(provider->driver, &type, struct measurement);
  self->provider = provider;
  self->id = id;
  self->bytes = bytes;
  return &self->op;
}
