/* Makes sure that the engine answers and has the runtime and the image. */
#include <stdlib.h>
#include <string.h>

#include "backends/docker/docker.h"
#include "backends/docker/engine.h"
#include "backends/docker/formats/progress.h"
#include "core/memory.h"

enum {
  PULL_SILENCE_MS = 10 * 60 * 1000, /* unpacking a large layer on a NAS can be that quiet */
  REPORT_INTERVAL_MS = 200,
};

/* The state names the request just answered. */
OP_STATES(prepare_state, PREPARE_NEW, PREPARE_VERSION, PREPARE_RUNTIMES, PREPARE_FIND, PREPARE_PULL,
          PREPARE_CONFIRM);

struct preparation {
  struct op op;
  enum prepare_state state;
  struct provider *provider;
  const char *image;   /* validated: it needs no escaping */
  const char *runtime; /* or NULL */
  char *login_header;  /* or NULL */
  struct engine_reply reply;
  struct pull_progress progress;
  uint64_t reported_at_ms;
};

static void report_progress(struct preparation *self) {
  if (self->progress.total == 0) return;
  self->reported_at_ms = uv_now(self->op.driver->loop);
  provider_report_progress(self->provider, "image", self->progress.done, self->progress.total);
}

static void on_progress(void *listener, const char *bytes, size_t length, struct error *error) {
  struct preparation *self = listener;
  struct error failure = {0};
  if (!pull_progress_feed(&self->progress, bytes, length, &failure)) {
    error_set_reason(error, FAIL_BACKEND, "docker.pull-failed", "pull %s: %s", self->image,
                     failure.message);
  } else if (uv_now(self->op.driver->loop) - self->reported_at_ms >= REPORT_INTERVAL_MS) {
    report_progress(self);
  }
}

static enum step find_image(struct preparation *self, enum prepare_state state) {
  self->state = state;
  struct engine_request request = {.what = "inspect the image", .method = "GET"};
  return op_await(&self->op, engine_send(self->provider, &self->reply, request, "/images/%s/json",
                                         self->image));
}

static enum step begin_image(struct preparation *self) {
  provider_report_step(self->provider, "image", self->image);
  return find_image(self, PREPARE_FIND);
}

/* A name with a dot may be one of containerd's shims, which the engine takes without listing. */
static enum step after_version(struct preparation *self) {
  if (!self->runtime || strchr(self->runtime, '.')) return begin_image(self);
  self->state = PREPARE_RUNTIMES;
  struct engine_request request = {.what = "list the runtimes", .method = "GET"};
  return op_await(&self->op, engine_send(self->provider, &self->reply, request, "/info"));
}

static enum step check_runtime(struct preparation *self) {
  const cJSON *runtimes = json_member(self->reply.json, "Runtimes"), *runtime = NULL;
  if (!cJSON_IsObject(runtimes) || json_member(runtimes, self->runtime)) return begin_image(self);
  struct buffer names = {0};
  cJSON_ArrayForEach (runtime, runtimes) {
    buffer_printf(&names, "%s%s", names.length ? ", " : "", runtime->string);
  }
  op_fail(&self->op, FAIL_INVALID, "docker.bad-runtime", "runtime: the engine has no %s, only %s",
          self->runtime, buffer_string(&names));
  buffer_fini(&names);
  return STEP_DONE;
}

/* A colon before the last slash belongs to the registry's port. A digest has one too. */
static bool names_a_version(const char *image) {
  const char *slash = strrchr(image, '/');
  return strchr(slash ? slash : image, ':') != NULL;
}

static enum step pull(struct preparation *self) {
  self->state = PREPARE_PULL;
  struct engine_request request = {.what = "pull the image",
                                   .method = "POST",
                                   .header = self->login_header,
                                   .timeout_ms = PULL_SILENCE_MS,
                                   .on_body = on_progress,
                                   .listener = self};
  const char *tag = names_a_version(self->image) ? "" : "&tag=latest"; /* or all are pulled */
  return op_await(&self->op, engine_send(self->provider, &self->reply, request,
                                         "/images/create?fromImage=%s%s", self->image, tag));
}

/* The 401 and 403 of a pull are the registry's, and a private image looks like a missing one. */
static enum step fail_pull(struct preparation *self) {
  const char *message = engine_reply_message(&self->reply);
  int status = engine_reply_status(&self->reply);
  if (strstr(message, "unauthorized") || strstr(message, "no basic auth") ||
      strstr(message, "401 Unauthorized")) { /* most engines pass these on as a 500 */
    return op_fail(&self->op, FAIL_AUTH, "docker.login-refused", "pull %s: %s", self->image,
                   message);
  }
  bool missing = status >= ENGINE_UNAUTHORIZED && status <= ENGINE_NOT_FOUND;
  return op_fail(&self->op, missing ? FAIL_NOT_FOUND : FAIL_BACKEND,
                 missing ? "docker.no-image" : "docker.pull-failed", "pull %s: %s", self->image,
                 message);
}

static enum step prepare_step(struct op *op) {
  struct preparation *self = container_of(op, struct preparation, op);
  bool succeeded = engine_reply_is_success(&self->reply);
  switch (self->state) {
  case PREPARE_NEW:
    provider_report_step(self->provider, "engine",
                         json_string(self->provider->settings, "host", NULL));
    self->state = PREPARE_VERSION;
    return op_await(op, engine_negotiate(self->provider));
  case PREPARE_VERSION: return after_version(self);
  case PREPARE_RUNTIMES:
    return succeeded ? check_runtime(self) : engine_fail(op, &self->reply, "docker.engine-error");
  case PREPARE_FIND:
    if (engine_reply_status(&self->reply) == ENGINE_NOT_FOUND) return pull(self);
    return succeeded ? STEP_DONE : engine_fail(op, &self->reply, "docker.engine-error");
  case PREPARE_PULL:
    if (!succeeded) return fail_pull(self);
    report_progress(self);
    return find_image(self, PREPARE_CONFIRM); /* an engine that shuts down just ends the reply */
  case PREPARE_CONFIRM:
    return succeeded ? STEP_DONE : engine_fail(op, &self->reply, "docker.pull-failed");
  }
  return STEP_DONE;
}

static void prepare_release(struct op *op) {
  struct preparation *self = container_of(op, struct preparation, op);
  engine_reply_fini(&self->reply);
  pull_progress_fini(&self->progress);
  free(self->login_header);
}

static const struct op_type prepare_type = {.name = "docker.prepare",
                                            .step = prepare_step,
                                            .release = prepare_release,
                                            OP_STATE(struct preparation, state, prepare_state)};

struct op *docker_prepare(struct provider *provider) {
  struct preparation *self = OP_NEW(provider->driver, &prepare_type, struct preparation);
  self->provider = provider;
  self->image = json_string(provider->settings, "image", "");
  self->runtime = json_string(provider->settings, "runtime", NULL);
  const char *login = json_string(provider->settings, "registryAuth", NULL);
  if (login) self->login_header = string_format("X-Registry-Auth: %s", login);
  return &self->op;
}
