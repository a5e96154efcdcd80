#include "backends/docker/engine.h"

#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "net/url.h"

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

/* The state names the child that has just ended. */
OP_STATES(call_state, CALL_NEW, CALL_NEGOTIATE, CALL_SEND, CALL_RENEGOTIATE);

struct call {
  struct op op;
  enum call_state state;
  struct provider *provider;
  struct engine_request request;
  struct engine_reply *reply;
  char *path;
  const char *content_type;
  struct buffer body;
  unsigned api_minor; /* of the last attempt */
  bool version_is_fresh;
};

static enum step send_request(struct call *self) {
  struct engine *engine = engine_of(self->provider);
  const struct engine_request *request = &self->request;
  self->api_minor = engine->api_minor;
  char *url = string_format("%s/v1.%u%s", engine->url, self->api_minor, self->path);
  const char *headers[] = {self->content_type, NULL};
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
  self->state = CALL_SEND;
  return op_await(&self->op, child);
}

static enum step negotiate(struct call *self, enum call_state state) {
  self->state = state;
  self->version_is_fresh = true;
  return op_await(&self->op, engine_negotiate(self->provider));
}

static enum step finish(struct call *self) {
  const struct buffer *body = &self->reply->http.body;
  self->reply->json = cJSON_ParseWithLength(buffer_string(body), body->length);
  return STEP_DONE;
}

static enum step call_step(struct op *op) {
  struct call *self = container_of(op, struct call, op);
  unsigned api_minor = engine_of(self->provider)->api_minor;
  switch (self->state) {
  case CALL_NEW: return api_minor ? send_request(self) : negotiate(self, CALL_NEGOTIATE);
  case CALL_NEGOTIATE: return send_request(self);
  case CALL_SEND: /* an engine that was upgraded meanwhile may refuse our version */
    if (engine_reply_status(self->reply) == ENGINE_BAD_REQUEST && !self->version_is_fresh) {
      return negotiate(self, CALL_RENEGOTIATE);
    }
    return finish(self);
  case CALL_RENEGOTIATE: return api_minor != self->api_minor ? send_request(self) : finish(self);
  }
  return STEP_DONE;
}

static void call_release(struct op *op) {
  struct call *self = container_of(op, struct call, op);
  free(self->path);
  buffer_fini(&self->body);
}

static const struct op_type call_type = {.name = "docker.request",
                                         .step = call_step,
                                         .release = call_release,
                                         OP_STATE(struct call, state, call_state)};

static void take_body(struct call *self, const struct engine_request *request) {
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

struct op *engine_call(struct provider *provider, struct engine_reply *reply,
                       struct engine_request request, const char *path_format, ...) {
  struct call *self = OP_NEW(provider->driver, &call_type, struct call);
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

struct op *engine_call_container(struct provider *provider, struct engine_reply *reply,
                                 struct engine_request request, const char *container,
                                 const char *suffix) {
  struct buffer escaped = {0};
  url_append_escaped(&escaped, container);
  struct op *op =
      engine_call(provider, reply, request, "/containers/%s%s", buffer_string(&escaped), suffix);
  buffer_fini(&escaped);
  return op;
}

struct op *engine_inspect(struct provider *provider, struct engine_reply *reply,
                          const char *container) {
  struct engine_request request = {.what = "inspect the container", .method = "GET"};
  return engine_call_container(provider, reply, request, container, "/json");
}
