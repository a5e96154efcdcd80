/* Agreeing on an API version, since no fixed one suits every engine; declared in engine.h. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "backends/docker/engine.h"
#include "core/memory.h"

enum {
  OLDEST_MINOR = 25, /* the first with Mounts and NanoCpus */
  PREFERRED_MINOR = 44,
  MAX_MINOR_DIGITS = 4,
  VERSION_TIMEOUT_MS = 20 * 1000,
};

struct negotiation {
  struct op op;
  struct engine *engine;
  struct engine_reply reply;
  bool asked;
};

/* 41 for "1.41", and 0 for what is not a version. */
static unsigned minor_of(const char *version) {
  if (strncmp(version, "1.", 2) != 0) return 0;
  const char *digits = version + 2;
  return strspn(digits, "0123456789") <= MAX_MINOR_DIGITS ? (unsigned)strtoul(digits, NULL, 10) : 0;
}

static enum step ask(struct negotiation *self) {
  char *url = string_format("%s/version", self->engine->url);
  struct http_request request = {.what = self->reply.what,
                                 .method = "GET",
                                 .url = url,
                                 .timeout_ms = VERSION_TIMEOUT_MS,
                                 .repeatable = true};
  struct op *child = http_send(self->engine->client, &request, &self->reply.http);
  free(url);
  self->asked = true;
  return op_await(&self->op, child);
}

static enum step negotiation_step(struct op *op) {
  struct negotiation *self = container_of(op, struct negotiation, op);
  if (!self->asked) return ask(self);

  const char *what = self->reply.what;
  const cJSON *json = self->reply.json = cJSON_Parse(buffer_string(&self->reply.http.body));
  if (!engine_reply_is_success(&self->reply)) {
    return engine_fail(op, &self->reply, "docker.not-an-engine");
  }
  unsigned newest = minor_of(json_string(json, "ApiVersion", ""));
  unsigned oldest = minor_of(json_string(json, "MinAPIVersion", ""));
  if (newest == 0) {
    return op_fail(op, FAIL_BACKEND, "docker.not-an-engine", "%s: no API version in the reply",
                   what);
  }
  if (newest < OLDEST_MINOR) {
    return op_fail(op, FAIL_UNSUPPORTED, "docker.too-old",
                   "%s: its API is 1.%u, and 1.%d is needed", what, newest, OLDEST_MINOR);
  }
  const char *os = json_string(json, "Os", "linux");
  if (strcmp(os, "linux") != 0) {
    return op_fail(op, FAIL_UNSUPPORTED, "docker.not-linux", "%s: it runs %s containers", what, os);
  }
  struct engine *engine = self->engine;
  engine->api_minor = newest < PREFERRED_MINOR ? newest : PREFERRED_MINOR;
  if (engine->api_minor < oldest) engine->api_minor = oldest;
  (void)snprintf(engine->architecture, sizeof engine->architecture, "%s",
                 json_string(json, "Arch", ""));
  return STEP_DONE;
}

static void negotiation_release(struct op *op) {
  engine_reply_fini(&container_of(op, struct negotiation, op)->reply);
}

static const struct op_type negotiation_type = {
    .name = "docker.negotiate", .step = negotiation_step, .release = negotiation_release};

struct op *engine_negotiate(struct provider *provider) {
  struct negotiation *self = OP_NEW(provider->driver, &negotiation_type, struct negotiation);
  self->engine = engine_of(provider);
  self->reply.what = "reach the Docker engine";
  return &self->op;
}
