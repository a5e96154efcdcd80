#include "net/http.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "net/transfer.h"

enum { FIRST_FINAL_STATUS = 200, FIRST_REDIRECT_STATUS = 300 };

struct exchange {
  struct op op;
  struct transfer transfer;
  struct http_reply *reply;
  struct curl_slist *headers;
  char *what;
  uint64_t timeout_ms;
  size_t max_body_bytes;
  bool repeatable, begun;
  void (*on_body)(void *listener, const char *bytes, size_t length, struct error *);
  void *listener;
  struct buffer undelivered;
  struct error refusal; /* why a callback of ours ended the transfer */
};

static int on_ready_to_send(void *data, char *peer, char *local, int peer_port, int local_port) {
  (void)peer, (void)local, (void)peer_port, (void)local_port;
  struct exchange *self = data;
  if (self->reply->sent && !self->repeatable) {
    error_set_reason(&self->refusal, FAIL_UNREACHABLE, "net.lost",
                     "%s: the connection closed without a reply", self->what);
    return CURL_PREREQFUNC_ABORT;
  }
  self->reply->sent = true;
  return CURL_PREREQFUNC_OK;
}

static size_t on_header(char *bytes, size_t unit, size_t length, void *data) {
  (void)unit;
  struct exchange *self = data;
  struct http_head *head = &self->reply->head;
  if (head->state == HTTP_HEAD_COMPLETE && head->status < FIRST_FINAL_STATUS) http_head_fini(head);
  http_head_feed(head, bytes, length);
  if (head->state != HTTP_HEAD_INVALID) return length;
  error_set_reason(&self->refusal, FAIL_UNREACHABLE, "net.not-http",
                   "%s: the head of the reply is malformed or too long", self->what);
  return CURL_WRITEFUNC_ERROR;
}

static size_t on_body_bytes(char *bytes, size_t unit, size_t length, void *data) {
  (void)unit;
  struct exchange *self = data;
  if (self->on_body && http_reply_is_success(self->reply)) {
    /* curl reads a bounded amount for each event, and the step runs before the next. */
    buffer_append(&self->undelivered, bytes, length);
    op_wake(&self->op);
    return length;
  }
  if (length > self->max_body_bytes - self->reply->body.length) {
    error_set_reason(&self->refusal, FAIL_LIMIT, "net.too-large",
                     "%s: the reply is longer than %zu bytes", self->what, self->max_body_bytes);
    return CURL_WRITEFUNC_ERROR;
  }
  buffer_append(&self->reply->body, bytes, length);
  return length;
}

static void restart_deadline(struct exchange *self) {
  op_set_deadline(&self->op, self->timeout_ms, FAIL_UNREACHABLE, "net.timeout", self->what);
}

static void deliver(struct exchange *self, struct error *error) {
  if (self->undelivered.length == 0) return;
  restart_deadline(self);
  self->on_body(self->listener, self->undelivered.data, self->undelivered.length, error);
  buffer_fini(&self->undelivered);
}

static void judge(struct exchange *self, struct error *error) {
  if (self->refusal.code) {
    error_copy(error, &self->refusal);
  } else if (self->transfer.result != CURLE_OK) {
    transfer_explain(&self->transfer, self->what, error);
  } else if (self->reply->head.state != HTTP_HEAD_COMPLETE) {
    error_set_reason(error, FAIL_UNREACHABLE, "net.lost", "%s: the reply was cut short",
                     self->what);
  }
}

static enum step exchange_step(struct op *op) {
  struct exchange *self = container_of(op, struct exchange, op);
  if (!self->begun) restart_deadline(self);
  self->begun = true;

  struct error error = {0};
  deliver(self, &error);
  if (op_is_finished(op)) return STEP_DONE; /* the listener cancelled it */
  if (!error.code) {
    if (!transfer_advance(&self->transfer)) return STEP_WAIT;
    judge(self, &error);
  }
  if (error.code) op_cancel(op, &error);
  return STEP_DONE;
}

static void exchange_abort(struct op *op) {
  transfer_fini(&container_of(op, struct exchange, op)->transfer);
}

static void exchange_release(struct op *op) {
  struct exchange *self = container_of(op, struct exchange, op);
  curl_slist_free_all(self->headers);
  buffer_fini(&self->undelivered);
  free(self->what);
}

static const struct op_type exchange_type = {.name = "http.request",
                                             .step = exchange_step,
                                             .abort = exchange_abort,
                                             .release = exchange_release};

static void add_header(struct exchange *self, const char *header) {
  if (strpbrk(header, "\r\n")) {
    error_set(&self->refusal, FAIL_INVALID, "%s: a header holds a line break", self->what);
    self->transfer.done = true;
    return;
  }
  self->headers = curl_slist_append(self->headers, header);
  if (!self->headers) abort(); /* out of memory */
}

static void describe(struct exchange *self, const struct http_request *request) {
  CURL *easy = self->transfer.easy;
  add_header(self, "Expect:"); /* or curl spends a round trip on asking before a large body */
  for (const char *const *header = request->headers; header && *header; header++) {
    add_header(self, *header);
  }
  curl_easy_setopt(easy, CURLOPT_HTTPHEADER, self->headers);
  if (request->body || strcmp(request->method, "POST") == 0) {
    curl_easy_setopt(easy, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)request->body_length);
    curl_easy_setopt(easy, CURLOPT_COPYPOSTFIELDS, request->body ? request->body : "");
  }
  curl_easy_setopt(easy, CURLOPT_CUSTOMREQUEST, request->method);
  curl_easy_setopt(easy, CURLOPT_PREREQFUNCTION, on_ready_to_send);
  curl_easy_setopt(easy, CURLOPT_PREREQDATA, self);
  curl_easy_setopt(easy, CURLOPT_HEADERFUNCTION, on_header);
  curl_easy_setopt(easy, CURLOPT_HEADERDATA, self);
  curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, on_body_bytes);
  curl_easy_setopt(easy, CURLOPT_WRITEDATA, self);
}

struct op *http_send(struct http_client *client, const struct http_request *request,
                     struct http_reply *reply) {
  struct exchange *self = OP_NEW(client->driver, &exchange_type, struct exchange);
  self->reply = reply;
  self->what = string_copy(request->what);
  self->timeout_ms = request->timeout_ms;
  self->max_body_bytes =
      request->max_body_bytes ? request->max_body_bytes : HTTP_DEFAULT_MAX_BODY_BYTES;
  self->repeatable = request->repeatable;
  self->on_body = request->on_body;
  self->listener = request->listener;
  transfer_init(&self->transfer, client, &self->op, request->url);
  describe(self, request);
  http_reply_fini(reply); /* last, since the request may point into it */
  return &self->op;
}

bool http_reply_is_success(const struct http_reply *reply) {
  return reply->head.status >= FIRST_FINAL_STATUS && reply->head.status < FIRST_REDIRECT_STATUS;
}

void http_reply_fini(struct http_reply *reply) {
  http_head_fini(&reply->head);
  buffer_fini(&reply->body);
  reply->sent = false;
}

static bool is_unreserved(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') ||
         strchr("-._~", c);
}

void url_append_escaped(struct buffer *url, const char *text) {
  for (; *text; text++) {
    if (is_unreserved(*text)) {
      buffer_append(url, text, 1);
    } else {
      buffer_printf(url, "%%%02X", (unsigned char)*text);
    }
  }
}
