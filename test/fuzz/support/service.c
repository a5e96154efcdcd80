#include "fuzz/support/service.h"

#include <ctype.h>

#include "fuzz/support/loop.h"
#include "fuzz/support/peer.h"

enum { STATUS_NOT_FOUND = 404, MAX_REQUESTS = 1000, MAX_CONNECTIONS = 64 };
enum { WIND_DOWN_MS = 60 * 1000 };

static const char REPLY_END = '\x1e';

static struct {
  const struct fuzzed_service *service;
  struct driver *driver;
  struct input replies;
  unsigned requests, clients, connection_count;
  bool has_said_not_found;
  struct peer connections[MAX_CONNECTIONS];
} run;

bool text_starts_with(const char *text, const char *prefix) {
  return strncmp(text, prefix, strlen(prefix)) == 0;
}

struct http_client *__wrap_http_client_new(struct driver *driver, const struct http_route *route) {
  (void)driver, (void)route;
  run.clients++;
  return (struct http_client *)&run;
}

void __wrap_http_client_release(struct http_client *client) {
  if (client) run.clients--;
}

struct answering {
  struct op op;
  struct http_request request;
  struct http_reply *reply;
};

static bool read_head(struct input *answer, struct http_head *head) {
  char *line = input_line(answer);
  size_t digits = strspn(line, "0123456789");
  char *text = string_format("HTTP/1.1 %.*s\r\n%s\r\n\r\n", (int)digits, line,
                             line + digits + strspn(line + digits, " "));
  http_head_feed(head, text, strlen(text));
  free(text);
  free(line);
  return head->state == HTTP_HEAD_COMPLETE;
}

static bool pass_body(void *context, const char *bytes, size_t length) {
  struct answering *self = context;
  struct error error = {0};
  self->request.on_body(self->request.listener, bytes, length, &error);
  if (error.code) op_cancel(&self->op, &error);
  return !op_is_finished(&self->op);
}

static enum step answering_step(struct op *op) {
  static const char *const failures[] = {"net.refused", "net.lost", "net.timeout"};
  struct answering *self = container_of(op, struct answering, op);
  struct http_reply *reply = self->reply;
  struct input answer = input_field(&run.replies, REPLY_END);
  size_t failure = answer.length % COUNT_OF(failures);
  bool is_answered = read_head(&answer, &reply->head);
  reply->sent = is_answered || failure > 0;
  if (!is_answered) return op_fail(op, FAIL_UNREACHABLE, failures[failure], "no reply");

  run.has_said_not_found |= reply->head.status == STATUS_NOT_FOUND ||
                            (run.service->has_namesakes && http_reply_is_success(reply));
  if (self->request.on_body && http_reply_is_success(reply)) {
    input_deliver(answer, DELIVER_IN_PIECES, pass_body, self);
  } else {
    buffer_append(&reply->body, answer.bytes, answer.length);
  }
  return STEP_DONE;
}

/* Nothing that a service says may add a header, or a word to the request line. */
static void check_request(const struct http_request *request) {
  REQUIRE(++run.requests <= MAX_REQUESTS);
  for (const char *at = request->url; *at; at++) REQUIRE(isgraph((uint8_t)*at) && *at != '#');
  for (const char *const *header = request->headers; header && *header; header++) {
    REQUIRE(!strpbrk(*header, "\r\n"));
  }
  run.service->check_request(request);
}

struct op *__wrap_http_send(struct http_client *client, const struct http_request *request,
                            struct http_reply *reply) {
  static const struct op_type type = {.step = answering_step};
  REQUIRE(client && run.clients > 0);
  check_request(request);
  struct answering *self = OP_NEW(run.driver, &type, struct answering);
  self->request = *request;
  self->reply = reply;
  http_reply_fini(reply);
  return &self->op;
}

struct dialling {
  struct op op;
  struct transport **transport;
};

/* The next reply is all that the connection ever carries. */
static enum step dialling_step(struct op *op) {
  REQUIRE(run.connection_count < MAX_CONNECTIONS);
  struct transport *transport = peer_init(&run.connections[run.connection_count++]);
  struct input bytes = input_field(&run.replies, REPLY_END);
  transport_deliver(transport, bytes.bytes, bytes.length);
  if (bytes.length % 2)
    transport_end(transport, &(struct error){FAIL_UNREACHABLE, "net.lost", "cut"});
  *container_of(op, struct dialling, op)->transport = transport;
  return STEP_DONE;
}

struct op *__wrap_connection_open(struct http_client *client, const char *url, const char *what,
                                  struct transport **transport) {
  (void)client, (void)url, (void)what;
  static const struct op_type type = {.step = dialling_step};
  struct dialling *self = OP_NEW(run.driver, &type, struct dialling);
  self->transport = transport;
  return &self->op;
}

struct results {
  struct sandbox sandbox;
  struct sandbox_list listed;
  struct transport *transport;
  uint64_t bytes;
  bool adopted;
};

static struct op *build_op(char letter, struct provider *provider, struct results *results) {
  const struct backend *backend = provider->backend;
  struct sandbox *sandbox = &results->sandbox;
  if (letter == 'b' && backend->bind) return backend->bind(provider, sandbox, "d");
  if (letter == 'i' && backend->prepare) return backend->prepare(provider);
  if (letter == 'i' && backend->renew) return backend->renew(provider, sandbox);
  if (letter == 'm' && backend->measure)
    return backend->measure(provider, sandbox->id, &results->bytes);
  switch (letter) {
  case 'a': return backend->attach(provider, sandbox, &results->transport);
  case 'c': sandbox->id[0] = '\0'; return backend->create(provider, sandbox, &results->adopted);
  case 'd': return backend->destroy(provider, sandbox);
  case 'l': return backend->list(provider, &results->listed);
  case 'p': return backend->pause(provider, sandbox);
  case 's': return (backend->stop ? backend->stop : backend->pause)(provider, sandbox);
  default: return backend->resume(provider, sandbox);
  }
}

static void check_sandbox(const struct sandbox *sandbox) {
  const char *id_alphabet =
      run.service->has_capitals ? KEY_ALPHABET "ABCDEFGHIJKLMNOPQRSTUVWXYZ" : KEY_ALPHABET;
  REQUIRE(*sandbox->id && is_made_of(sandbox->id, id_alphabet));
  const char *key = sandbox->conversation;
  if (text_starts_with(key, SPARE_KEY_PREFIX)) key += strlen(SPARE_KEY_PREFIX);
  REQUIRE(*sandbox->conversation && is_made_of(key, KEY_ALPHABET));
  REQUIRE(is_made_of(sandbox->stamp, KEY_ALPHABET));
}

static void check_outcome(char letter, const struct error *error, const struct results *results) {
  REQUIRE((results->transport != NULL) == (letter == 'a' && !error->code));
  for (size_t i = 0; i < results->listed.count; i++) check_sandbox(&results->listed.items[i]);
  if (!error->code) {
    check_sandbox(&results->sandbox);
    return;
  }
  REQUIRE(*error->message && *error->reason);
  /* That reason has a conversation's files written off. */
  REQUIRE(strcmp(error->reason, SANDBOX_GONE) != 0 || run.has_said_not_found);
  if (run.service->check_error) run.service->check_error(error);
}

void service_fuzz(const struct fuzzed_service *service, struct input input) {
  char letter = (char)input_below(&input, 128);
  memset(&run, 0, sizeof run);
  run.service = service;
  run.replies = input;
  run.driver = loop_open();
  struct runner_images runners = {0};
  runner_images_add(&runners, "linux-x64", "0123", "runner", strlen("runner"));
  runner_images_add(&runners, "loader/linux-x64", "4567", "loader", strlen("loader"));
  struct provider *provider = provider_new(service->backend, run.driver, &runners,
                                           cJSON_Parse(service->settings), "i", "m");
  struct results results = {.sandbox = {"c", "0", "id1", .access = cJSON_Parse(service->access)}};
  if (service->id) memcpy(results.sandbox.id, service->id, strlen(service->id) + 1);

  struct error error = loop_await(build_op(letter, provider, &results));
  check_outcome(letter, &error, &results);

  transport_close(results.transport);
  provider_release(provider);
  loop_advance(WIND_DOWN_MS);
  loop_close();
  REQUIRE(run.clients == 0);
  for (size_t i = 0; i < run.connection_count; i++) REQUIRE(run.connections[i].is_closed);
  sandbox_list_fini(&results.listed);
  cJSON_Delete(results.sandbox.access);
  runner_images_fini(&runners);
}
