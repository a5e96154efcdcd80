#include "backends/e2b/service.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"

enum {
  DEFAULT_TIMEOUT_MS = 60 * 1000,
  MAX_RETRIES = 3, /* a rate limit is bounded by MAX_WAIT_MS alone */
  FIRST_DELAY_MS = 200,
  MAX_BACKOFF_MS = 1600,
  MAX_WAIT_MS = 30 * 1000, /* between all the attempts of one request */
  MAX_HEADERS = 8,
};

struct service *service_of(struct provider *provider) {
  if (provider->state) return provider->state;
  struct http_route route = {
      .proxy = json_string(provider->settings, "proxy", NULL),
      .proxy_password = json_string(provider->settings, "proxyPassword", NULL),
      .authorities = json_string(provider->settings, "authorities", NULL),
  };
  struct service *service = memory_alloc(sizeof *service);
  service->client = http_client_new(provider->driver, &route);
  service->orphans = cJSON_CreateObject();
  list_init(&service->processes);
  provider->state = service;
  return service;
}

void service_release(struct provider *provider) {
  struct service *service = provider->state;
  if (!service) return;
  http_client_release(service->client);
  cJSON_Delete(service->orphans);
  free(service);
}

struct attempts {
  struct op op;
  struct provider *provider;
  struct e2b_request request;
  struct buffer url, body;
  char *headers[MAX_HEADERS + 1];
  size_t header_count;
  struct e2b_reply *reply, unwanted_reply;
  struct detached_attempt *detached; /* while it is in flight */
  bool is_answered;
  unsigned retries;
  uint64_t backoff_ms, waited_ms;
};

struct detached_attempt {
  struct attempts *waiter; /* NULL once that is cancelled */
  struct http_reply reply;
};

static void on_detached_done(struct op *sending, void *owner) {
  struct detached_attempt *attempt = owner;
  struct attempts *waiter = attempt->waiter;
  if (waiter) {
    waiter->reply->http = attempt->reply;
    waiter->op.child_error = sending->error;
    waiter->detached = NULL;
    op_wake(&waiter->op);
  } else {
    http_reply_fini(&attempt->reply);
  }
  free(attempt);
}

static enum step send_once(struct attempts *self) {
  const struct e2b_request *request = &self->request;
  struct http_request http = {
      .what = request->what,
      .method = request->method,
      .url = buffer_string(&self->url),
      .headers = (const char *const *)self->headers,
      .body = self->body.data,
      .body_length = self->body.length,
      .timeout_ms = request->timeout_ms ? request->timeout_ms : DEFAULT_TIMEOUT_MS,
      .repeatable = request->repeatable,
      .on_body = request->on_body,
      .listener = request->listener,
  };
  reply_fini(self->reply);
  self->is_answered = true;
  struct http_client *client = service_of(self->provider)->client;
  if (!request->must_finish) return op_try(&self->op, http_send(client, &http, &self->reply->http));
  self->detached = memory_alloc(sizeof *self->detached);
  self->detached->waiter = self;
  op_start(http_send(client, &http, &self->detached->reply), on_detached_done, self->detached);
  return STEP_WAIT;
}

/* A wrong certificate stays wrong, and a timeout has used up the caller's patience. */
static bool may_pass(const struct error *failure) {
  static const char *const passing[] = {"net.lost", "net.refused", "net.dns", "net.tls"};
  for (size_t i = 0; i < COUNT_OF(passing); i++) {
    if (strcmp(failure->reason, passing[i]) == 0) return true;
  }
  return false;
}

static enum retry judge(const struct attempts *self) {
  const struct e2b_reply *reply = self->reply;
  if (self->request.on_body && reply_is_success(reply)) return RETRY_NEVER;
  if (!self->op.child_error.code) {
    bool is_final = self->request.conflict_is_final && reply_status(reply) == STATUS_CONFLICT;
    return is_final ? RETRY_NEVER : reply_retry(reply);
  }
  if (!may_pass(&self->op.child_error)) return RETRY_NEVER;
  return reply->http.sent ? RETRY_IF_REPEATABLE : RETRY_REFUSED;
}

/* How long to wait before the next attempt, or 0 if there is none. */
static uint64_t plan_retry(struct attempts *self) {
  enum retry retry = judge(self);
  if (retry == RETRY_NEVER || (retry == RETRY_IF_REPEATABLE && !self->request.repeatable)) return 0;
  if (retry != RETRY_RATE_LIMITED && ++self->retries > MAX_RETRIES) return 0;

  uint64_t delay_ms = reply_delay_ms(self->reply);
  if (delay_ms < self->backoff_ms) delay_ms = self->backoff_ms;
  delay_ms += uv_hrtime() / 1000 % (self->backoff_ms / 2); /* so that callers drift apart */
  if (self->backoff_ms < MAX_BACKOFF_MS) self->backoff_ms *= 2;
  self->waited_ms += delay_ms;
  return self->waited_ms <= MAX_WAIT_MS ? delay_ms : 0;
}

static enum step attempts_step(struct op *op) {
  struct attempts *self = container_of(op, struct attempts, op);
  if (self->detached) return STEP_WAIT;
  if (!self->is_answered) return send_once(self);
  self->is_answered = false;
  const struct buffer *body = &self->reply->http.body;
  self->reply->json = cJSON_ParseWithLength(buffer_string(body), body->length);

  uint64_t delay_ms = plan_retry(self);
  if (delay_ms) return op_await(op, op_sleep(op->driver, delay_ms));
  if (op->child_error.code) op_cancel(op, &op->child_error);
  return STEP_DONE;
}

static void attempts_abort(struct op *op) {
  struct attempts *self = container_of(op, struct attempts, op);
  if (self->detached) self->detached->waiter = NULL;
}

static void attempts_release(struct op *op) {
  struct attempts *self = container_of(op, struct attempts, op);
  for (size_t i = 0; i < self->header_count; i++) free(self->headers[i]);
  buffer_fini(&self->url);
  buffer_fini(&self->body);
  reply_fini(&self->unwanted_reply);
  provider_release(self->provider);
}

static void add_header(struct attempts *self, const char *name, const char *value) {
  self->headers[self->header_count++] = string_format("%s: %s", name, value);
}

static struct attempts *attempts_new(struct provider *provider, struct e2b_reply *reply,
                                     const struct e2b_request *request) {
  static const struct op_type type = {.name = "e2b.request",
                                      .step = attempts_step,
                                      .abort = attempts_abort,
                                      .release = attempts_release};
  struct attempts *self = OP_NEW(provider->driver, &type, struct attempts);
  self->provider = provider_retain(provider);
  self->request = *request;
  self->reply = reply ? reply : &self->unwanted_reply;
  self->reply->what = request->what;
  self->backoff_ms = FIRST_DELAY_MS;
  /* With a browser's name in it, the proxy before envd would answer in HTML. */
  add_header(self, "User-Agent", "koishi-plugin-chatluna-environment");
  if (request->body) {
    buffer_append(&self->body, request->body, request->body_length);
    add_header(self, "Content-Type",
               request->content_type ? request->content_type : "application/json");
  }
  return self;
}

struct op *control_send(struct provider *provider, struct e2b_reply *reply,
                        struct e2b_request request, const char *path_format, ...) {
  struct attempts *self = attempts_new(provider, reply, &request);
  self->reply->is_from_envd = false;
  add_header(self, "X-API-Key", json_string(provider->settings, "apiKey", ""));
  buffer_append_string(&self->url, json_string(provider->settings, "apiUrl", ""));
  va_list arguments;
  va_start(arguments, path_format);
  buffer_vprintf(&self->url, path_format, arguments);
  va_end(arguments);
  return &self->op;
}

struct op *envd_send(struct provider *provider, const cJSON *access, struct e2b_reply *reply,
                     struct e2b_request request, const char *path) {
  struct attempts *self = attempts_new(provider, reply, &request);
  self->reply->is_from_envd = true;
  add_header(self, "E2b-Sandbox-Id", json_string(access, "id", ""));
  add_header(self, "E2b-Sandbox-Port", "49983");
  add_header(self, "X-Access-Token", json_string(access, "token", ""));
  add_header(self, "Connect-Protocol-Version", "1");
  if (json_bool(access, "namesUser", false)) {
    add_header(self, "Authorization", "Basic dXNlcjo="); /* "user:" */
  }
  buffer_printf(&self->url, "%s%s", json_string(access, "url", ""), path);
  return &self->op;
}

struct op *control_extend(struct provider *provider, struct e2b_reply *reply,
                          struct e2b_request request, const char *generation, const char *id,
                          const char *action) {
  char *body =
      string_format("{\"timeout\":%" PRIu64 "}", json_uint(provider->settings, "timeoutS", 0));
  request.method = "POST";
  request.body = body;
  request.body_length = strlen(body);
  request.repeatable = true;
  struct op *op =
      control_send(provider, reply, request, "%s/sandboxes/%s/%s", generation, id, action);
  free(body);
  return op;
}

enum step service_fail(struct op *op, const struct provider *provider,
                       const struct e2b_reply *reply) {
  struct error error = {0};
  reply_explain(reply, json_string(provider->settings, "apiKey", ""), &error);
  op_cancel(op, &error);
  return STEP_DONE;
}
