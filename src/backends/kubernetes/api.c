#include "backends/kubernetes/api.h"

#include <stdlib.h>
#include <string.h>

#include "backends/kubernetes/token_file.h"
#include "core/memory.h"

enum {
  MAX_REPLY_BYTES = 8 * 1024 * 1024, /* a page of a list, or a few ConfigMaps */
  TOKEN_FRESH_MS = 60 * 1000,
  /* Each takes a connection, and thousands of sandboxes may expire or be closed at once. */
  MAX_IN_FLIGHT = 16,
  QUEUE_TIMEOUT_MS = 2 * API_TIMEOUT_MS,
  PAGE_ITEMS = 100,
  MAX_RETRIES = 6,
  MAX_RETRY_AFTER_SECONDS = 10,
};

/* curl checks the certificate against a URL's host, so with a server name the URL has that, and
 * the route says where to connect. Returns the latter. */
static char *locate_server(struct api *api, const char *server, const char *server_name) {
  const char *mark = strstr(server, "://");
  const char *host = mark ? mark + strlen("://") : server;
  int length = (int)strcspn(host, "/");
  api->host_header = string_format("Host: %.*s", length, host);
  api->base_path = host + length;
  if (!server_name) {
    api->url = string_copy(server);
    return NULL;
  }
  api->url = string_format("https://%s%s", server_name, api->base_path);
  return string_copy_n(host, (size_t)length);
}

static void set_token(struct api *api, const char *token) {
  free(api->authorization);
  api->authorization = string_format("Authorization: Bearer %s", token);
}

struct api *api_of(struct provider *provider) {
  if (provider->state) return provider->state;
  const cJSON *settings = provider->settings;
  struct api *api = provider->state = memory_alloc(sizeof *api);
  char *connect_to = locate_server(api, json_string(settings, "server", ""),
                                   json_string(settings, "serverName", NULL));
  struct http_route route = {
      .connect_to = connect_to,
      .proxy = json_string(settings, "proxy", NULL),
      .proxy_password = json_string(settings, "proxyPassword", NULL),
      .authorities = json_string(settings, "authorities", NULL),
      .certificate = json_string(settings, "certificate", NULL),
      .key = json_string(settings, "key", NULL),
  };
  api->client = http_client_new(provider->driver, &route);
  free(connect_to);
  list_init(&api->queue);
  api->namespace_name = json_string(settings, "namespace", "");
  const char *token = json_string(settings, "token", NULL);
  if (token) set_token(api, token);
  return api;
}

void api_release(struct provider *provider) {
  struct api *api = provider->state;
  if (!api) return;
  http_client_release(api->client);
  free(api->url);
  free(api->host_header);
  free(api->authorization);
  free(api);
}

void api_append_head(struct provider *provider, struct buffer *request, const char *path) {
  const struct api *api = api_of(provider);
  buffer_printf(request, "GET %s%s HTTP/1.1\r\n%s\r\n", api->base_path, path, api->host_header);
  if (api->authorization) buffer_printf(request, "%s\r\n", api->authorization);
}

struct authorization {
  struct op op;
  struct provider *provider;
  bool was_refused, asked;
  char *token;
};

static enum step authorization_step(struct op *op) {
  struct authorization *self = container_of(op, struct authorization, op);
  struct api *api = api_of(self->provider);
  if (!self->asked) {
    const char *path = json_string(self->provider->settings, "tokenFile", NULL);
    uint64_t now_ms = uv_now(op->driver->loop);
    bool is_due = !api->authorization || self->was_refused || now_ms >= api->token_due_ms;
    if (!path || !is_due) return STEP_DONE;
    self->asked = true;
    api->token_due_ms = now_ms + TOKEN_FRESH_MS;
    return op_try(op, token_file_read(op->driver, path, &self->token));
  }
  if (self->token) {
    set_token(api, self->token);
  } else if (!api->authorization || self->was_refused) { /* or else the file may be half written */
    op_cancel(op, &op->child_error);
  }
  return STEP_DONE;
}

static void authorization_release(struct op *op) {
  free(container_of(op, struct authorization, op)->token);
}

struct op *api_authorize(struct provider *provider, bool was_refused) {
  static const struct op_type type = {
      .name = "kubernetes.authorize", .step = authorization_step, .release = authorization_release};
  struct authorization *self = OP_NEW(provider->driver, &type, struct authorization);
  self->provider = provider;
  self->was_refused = was_refused;
  return &self->op;
}

/* The state names the child that has just ended. */
OP_STATES(request_state, REQUEST_NEW, REQUEST_QUEUE, REQUEST_AUTHORIZE, REQUEST_SEND,
          REQUEST_REAUTHORIZE);

struct request {
  struct op op;
  enum request_state state;
  struct provider *provider;
  struct api_request request;
  struct api_reply *reply;
  char *url, *body;
  char *authorization; /* of the last attempt */
  unsigned retries;
  struct list in_queue;
  bool has_turn; /* it keeps that while it waits to ask again, which eases a busy server */
};

static enum step enter(struct request *self, enum request_state state, struct op *child) {
  self->state = state;
  return op_await(&self->op, child);
}

static enum step send_request(struct request *self) {
  static const char ACCEPT_METADATA[] =
      "Accept: application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json";
  const struct api *api = api_of(self->provider);
  const struct api_request *request = &self->request;
  free(self->authorization);
  self->authorization = string_copy(api->authorization);
  bool is_patch = strcmp(request->method, "PATCH") == 0;
  const char *headers[] = {
      api->host_header,
      "User-Agent: chatluna-environment",
      request->metadata_only ? ACCEPT_METADATA : "Accept: application/json",
      is_patch ? "Content-Type: application/merge-patch+json" : "Content-Type: application/json",
      api->authorization,
      NULL,
  };
  struct http_request http = {
      .what = request->what,
      .method = request->method,
      .url = self->url,
      .headers = headers,
      .body = self->body,
      .body_length = self->body ? strlen(self->body) : 0,
      .timeout_ms = API_TIMEOUT_MS,
      .max_body_bytes = MAX_REPLY_BYTES,
      .repeatable = true,
  };
  return enter(self, REQUEST_SEND, http_send(api->client, &http, &self->reply->http));
}

static enum step finish(struct request *self) {
  api_reply_parse(self->reply);
  return STEP_DONE;
}

/* 0 unless the server wants to be asked again. */
static uint64_t retry_delay_ms(const struct api_reply *reply) {
  int status = api_reply_status(reply);
  const char *header = http_head_find(&reply->http.head, "retry-after");
  if (status != API_TOO_MANY_REQUESTS && (status < API_SERVER_ERROR || !header)) return 0;
  unsigned long seconds = header ? strtoul(header, NULL, 10) : 0;
  if (seconds > MAX_RETRY_AFTER_SECONDS) seconds = MAX_RETRY_AFTER_SECONDS;
  return (seconds ? seconds : 1) * 1000;
}

static enum step after_sending(struct request *self) {
  if (self->retries++ == MAX_RETRIES) return finish(self);
  if (api_reply_status(self->reply) == API_UNAUTHORIZED && self->authorization) {
    return enter(self, REQUEST_REAUTHORIZE, api_authorize(self->provider, true));
  }
  uint64_t delay_ms = retry_delay_ms(self->reply);
  return delay_ms ? enter(self, REQUEST_QUEUE, op_sleep(self->op.driver, delay_ms)) : finish(self);
}

static enum step take_turn(struct request *self) {
  struct api *api = api_of(self->provider);
  self->state = REQUEST_QUEUE;
  if (api->in_flight < MAX_IN_FLIGHT) {
    api->in_flight++;
    self->has_turn = true;
    op_wake(&self->op);
  } else {
    list_append(&api->queue, &self->in_queue);
    op_set_deadline(&self->op, QUEUE_TIMEOUT_MS, FAIL_UNREACHABLE, "net.timeout",
                    self->request.what);
  }
  return STEP_WAIT;
}

static void request_abort(struct op *op) {
  struct request *self = container_of(op, struct request, op);
  list_remove(&self->in_queue);
  if (!self->has_turn) return;
  struct api *api = api_of(self->provider);
  struct list *node = list_shift(&api->queue);
  if (!node) {
    api->in_flight--;
    return;
  }
  struct request *next = container_of(node, struct request, in_queue);
  next->has_turn = true;
  op_set_deadline(&next->op, 0, FAIL_NONE, "", "");
  op_wake(&next->op);
}

static enum step request_step(struct op *op) {
  struct request *self = container_of(op, struct request, op);
  switch (self->state) {
  case REQUEST_NEW: return take_turn(self);
  case REQUEST_QUEUE:
    if (!self->has_turn) return STEP_WAIT;
    return enter(self, REQUEST_AUTHORIZE, api_authorize(self->provider, false));
  case REQUEST_AUTHORIZE: return send_request(self);
  case REQUEST_SEND: return after_sending(self);
  case REQUEST_REAUTHORIZE: break;
  }
  bool has_rotated = strcmp(self->authorization, api_of(self->provider)->authorization) != 0;
  return has_rotated ? send_request(self) : finish(self);
}

static void request_release(struct op *op) {
  struct request *self = container_of(op, struct request, op);
  free(self->url);
  free(self->body);
  free(self->authorization);
}

struct op *api_send(struct provider *provider, struct api_reply *reply, struct api_request request,
                    const char *path_format, ...) {
  static const struct op_type type = {.name = "kubernetes.request",
                                      .step = request_step,
                                      .abort = request_abort,
                                      .release = request_release,
                                      OP_STATE(struct request, state, request_state)};
  struct request *self = OP_NEW(provider->driver, &type, struct request);
  self->provider = provider;
  self->request = request;
  self->reply = reply;
  list_init(&self->in_queue);
  if (request.json) self->body = json_print(request.json);
  cJSON_Delete(request.json);

  struct buffer url = {0};
  buffer_append_string(&url, api_of(provider)->url);
  va_list arguments;
  va_start(arguments, path_format);
  buffer_vprintf(&url, path_format, arguments);
  va_end(arguments);
  self->url = buffer_take(&url);

  api_reply_fini(reply);
  reply->what = request.what;
  return &self->op;
}

struct op *api_send_to(struct provider *provider, struct api_reply *reply,
                       struct api_request request, const char *resource, const char *name,
                       const char *query) {
  struct buffer path = {0};
  url_append_escaped(&path, api_of(provider)->namespace_name);
  buffer_printf(&path, "/%s%s", resource, name ? "/" : "");
  if (name) url_append_escaped(&path, name);
  if (query) buffer_printf(&path, "?%s", query);
  struct op *op = api_send(provider, reply, request, "/api/v1/namespaces/%s", buffer_string(&path));
  buffer_fini(&path);
  return op;
}

struct op *api_get(struct provider *provider, struct api_reply *reply, const char *what,
                   const char *resource, const char *name) {
  struct api_request request = {.what = what, .method = "GET"};
  return api_send_to(provider, reply, request, resource, name, NULL);
}

struct op *api_list(struct provider *provider, struct api_reply *reply, const char *what,
                    const char *resource, const char *selector, const char *token) {
  struct buffer query = {0};
  buffer_append_string(&query, "labelSelector=");
  url_append_escaped(&query, selector);
  buffer_printf(&query, "&limit=%d%s", PAGE_ITEMS, *token ? "&continue=" : "");
  url_append_escaped(&query, token);
  struct api_request request = {.what = what, .method = "GET", .metadata_only = true};
  struct op *op = api_send_to(provider, reply, request, resource, NULL, buffer_string(&query));
  buffer_fini(&query);
  return op;
}

struct op *api_create(struct provider *provider, struct api_reply *reply, const char *what,
                      const char *resource, cJSON *object) {
  struct api_request request = {.what = what, .method = "POST", .json = object};
  return api_send_to(provider, reply, request, resource, NULL, NULL);
}

struct op *api_delete(struct provider *provider, struct api_reply *reply, const char *what,
                      const char *resource, const cJSON *object) {
  struct api_request request = {.what = what, .method = "DELETE", .json = cJSON_CreateObject()};
  cJSON *preconditions = cJSON_AddObjectToObject(request.json, "preconditions");
  cJSON_AddStringToObject(preconditions, "uid", object_metadata(object, "uid"));
  return api_send_to(provider, reply, request, resource, object_metadata(object, "name"), NULL);
}
