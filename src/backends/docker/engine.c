#include "backends/docker/engine.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "net/http.h"

/* Enough for the list of as many sandboxes as a machine may have. */
enum { MAX_REPLY_BYTES = 32 * 1024 * 1024 };

struct engine *engine_of(struct provider *provider) {
  if (provider->state) return provider->state;
  const cJSON *settings = provider->settings;
  struct http_route route = {
      .unix_socket = json_string(settings, "socket", NULL),
      .named_pipe = json_string(settings, "pipe", NULL),
      .authorities = json_string(settings, "authorities", NULL),
      .certificate = json_string(settings, "certificate", NULL),
      .key = json_string(settings, "key", NULL),
  };
  struct engine *engine = provider->state = memory_alloc(sizeof *engine);
  engine->client = http_client_new(provider->driver, &route);
  engine->url = json_string(settings, "url", "");
  return engine;
}

void engine_release(struct provider *provider) {
  struct engine *engine = provider->state;
  if (!engine) return;
  http_client_release(engine->client);
  free(engine);
}

int engine_reply_status(const struct engine_reply *reply) {
  return reply->http.head.status;
}

bool engine_reply_is_success(const struct engine_reply *reply) {
  return http_reply_is_success(&reply->http);
}

const char *engine_reply_message(const struct engine_reply *reply) {
  return json_string(reply->json, "message", buffer_string(&reply->http.body));
}

bool engine_reply_says_gone(const struct engine_reply *reply) {
  const char *message = json_string(reply->json, "message", "");
  return engine_reply_status(reply) == ENGINE_NOT_FOUND &&
         (strstr(message, "No such container") || strstr(message, "no such container"));
}

void engine_reply_explain(const struct engine_reply *reply, const char *reason,
                          struct error *error) {
  int status = engine_reply_status(reply);
  enum error_code code = FAIL_BACKEND;
  if (engine_reply_says_gone(reply)) {
    code = FAIL_NOT_FOUND;
    reason = SANDBOX_GONE;
  } else if (status == ENGINE_UNAUTHORIZED || status == ENGINE_FORBIDDEN) {
    code = FAIL_AUTH;
    reason = "docker.forbidden";
  }
  const char *message = engine_reply_message(reply);
  error_set_reason(error, code, reason, "%s: %.*s (HTTP %d)", reply->what,
                   (int)strcspn(message, "\r\n"), message, status);
}

enum step engine_fail(struct op *op, const struct engine_reply *reply, const char *reason) {
  struct error error = {0};
  engine_reply_explain(reply, reason, &error);
  op_cancel(op, &error);
  return STEP_DONE;
}

enum step engine_give_up(struct op *op, const struct error *first, const struct error *last) {
  if (strcmp(last->reason, SANDBOX_GONE) != 0 && strcmp(first->message, last->message) != 0) {
    return op_fail(op, first->code, first->reason, "%s; then %s", first->message, last->message);
  }
  op_cancel(op, last);
  return STEP_DONE;
}

void engine_reply_fini(struct engine_reply *reply) {
  http_reply_fini(&reply->http);
  cJSON_Delete(reply->json);
  reply->json = NULL;
}

enum {
  OLDEST_MINOR = 25, /* the first with Mounts and NanoCpus */
  PREFERRED_MINOR = 44,
  MAX_MINOR_DIGITS = 4,
  VERSION_TIMEOUT_MS = 20 * 1000,
};

/* No fixed version of the API suits every engine. */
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

static enum step ask_for_version(struct negotiation *self) {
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
  if (!self->asked) return ask_for_version(self);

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

/* The state names the child that has just ended. */
OP_STATES(request_state, REQUEST_NEW, REQUEST_NEGOTIATE, REQUEST_SEND, REQUEST_RENEGOTIATE);

struct request {
  struct op op;
  enum request_state state;
  struct provider *provider;
  struct engine_request request;
  struct engine_reply *reply;
  char *path;
  const char *content_type;
  struct buffer body;
  unsigned api_minor; /* of the last attempt */
  bool version_is_fresh;
};

static enum step send_request(struct request *self) {
  struct engine *engine = engine_of(self->provider);
  const struct engine_request *request = &self->request;
  self->api_minor = engine->api_minor;
  char *url = string_format("%s/v1.%u%s", engine->url, self->api_minor, self->path);
  const char *headers[] = {self->content_type, request->header, NULL};
  struct http_request http = {
      .what = request->what,
      .method = request->method,
      .url = url,
      .headers = headers,
      .body = self->body.data,
      .body_length = self->body.length,
      .timeout_ms = request->timeout_ms ? request->timeout_ms : ENGINE_TIMEOUT_MS,
      .max_body_bytes = MAX_REPLY_BYTES,
      .repeatable = true,
      .on_body = request->on_body,
      .listener = request->listener,
  };
  struct op *child = http_send(engine->client, &http, &self->reply->http);
  free(url);
  self->state = REQUEST_SEND;
  return op_await(&self->op, child);
}

static enum step negotiate(struct request *self, enum request_state state) {
  self->state = state;
  self->version_is_fresh = true;
  return op_await(&self->op, engine_negotiate(self->provider));
}

static enum step finish(struct request *self) {
  const struct buffer *body = &self->reply->http.body;
  self->reply->json = cJSON_ParseWithLength(buffer_string(body), body->length);
  return STEP_DONE;
}

static enum step request_step(struct op *op) {
  struct request *self = container_of(op, struct request, op);
  unsigned api_minor = engine_of(self->provider)->api_minor;
  switch (self->state) {
  case REQUEST_NEW: return api_minor ? send_request(self) : negotiate(self, REQUEST_NEGOTIATE);
  case REQUEST_NEGOTIATE: return send_request(self);
  case REQUEST_SEND: /* an engine that was upgraded meanwhile may refuse our version */
    if (engine_reply_status(self->reply) == ENGINE_BAD_REQUEST && !self->version_is_fresh) {
      return negotiate(self, REQUEST_RENEGOTIATE);
    }
    return finish(self);
  case REQUEST_RENEGOTIATE: return api_minor != self->api_minor ? send_request(self) : finish(self);
  }
  return STEP_DONE;
}

static void request_release(struct op *op) {
  struct request *self = container_of(op, struct request, op);
  free(self->path);
  buffer_fini(&self->body);
}

static const struct op_type request_type = {.name = "docker.request",
                                            .step = request_step,
                                            .release = request_release,
                                            OP_STATE(struct request, state, request_state)};

static void take_body(struct request *self, const struct engine_request *request) {
  if (request->archive) {
    self->content_type = "Content-Type: application/x-tar";
    buffer_append(&self->body, request->archive->data, request->archive->length);
    return;
  }
  self->content_type = "Content-Type: application/json";
  if (!request->json) return;
  char *text = json_print(request->json);
  buffer_append_string(&self->body, text);
  free(text);
  cJSON_Delete(request->json);
}

struct op *engine_send(struct provider *provider, struct engine_reply *reply,
                       struct engine_request request, const char *path_format, ...) {
  struct request *self = OP_NEW(provider->driver, &request_type, struct request);
  self->provider = provider;
  self->request = request;
  self->reply = reply;
  take_body(self, &request);

  struct buffer path = {0};
  va_list arguments;
  va_start(arguments, path_format);
  buffer_vprintf(&path, path_format, arguments);
  va_end(arguments);
  self->path = buffer_take(&path);

  engine_reply_fini(reply);
  reply->what = request.what;
  return &self->op;
}

struct op *engine_send_container(struct provider *provider, struct engine_reply *reply,
                                 struct engine_request request, const char *container,
                                 const char *suffix) {
  struct buffer escaped = {0};
  url_append_escaped(&escaped, container);
  struct op *op =
      engine_send(provider, reply, request, "/containers/%s%s", buffer_string(&escaped), suffix);
  buffer_fini(&escaped);
  return op;
}

struct op *engine_inspect(struct provider *provider, struct engine_reply *reply,
                          const char *container) {
  struct engine_request request = {.what = "inspect the container", .method = "GET"};
  return engine_send_container(provider, reply, request, container, "/json");
}
