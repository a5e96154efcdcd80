#include "backends/kubernetes/exec_stream.h"

#include <openssl/rand.h>
#include <stdlib.h>
#include <string.h>

#include "core/json.h"
#include "core/memory.h"

/* The first byte of each message. */
enum channel { CHANNEL_STDIN, CHANNEL_STDOUT, CHANNEL_STDERR, CHANNEL_STATUS };

enum {
  STATUS_UPGRADED = 101,
  MESSAGE_BYTES = 64 * 1024,
  MAX_REPORT_BYTES = 16 * 1024,
  MAX_QUOTED_BYTES = 400,
  /* Above this backlog only the latest ping is answered, as the protocol allows. */
  MAX_BACKLOG_FOR_PONG = 64 * 1024,
  MAX_EXIT_CODE = 255,
};

enum stream_state { STREAM_HEAD, STREAM_REFUSAL, STREAM_REFUSED, STREAM_OPEN, STREAM_ENDED };

struct stream {
  struct transport transport;
  struct transport *connection;
  struct transport_reader reader;
  enum stream_state state;
  struct websocket_offer offer;
  struct http_head head;
  struct websocket_decoder decoder;
  uint8_t channel;      /* of the message that is coming */
  struct buffer report; /* the body of a refusal, or what came on the status channel */
  struct buffer pong;   /* a frame that waits for the next write */
  int exit_code;

  /* Until the upgrade. */
  struct op *opener;
  bool is_upgraded;
};

static const uint8_t *new_mask(uint8_t mask[WEBSOCKET_MASK_BYTES]) {
  /* The connection's TLS has drawn on the same generator. */
  if (RAND_bytes(mask, WEBSOCKET_MASK_BYTES) != 1) abort();
  return mask;
}

/* Each message is one frame: the server would take the first byte of a fragment for a channel. */
static void stream_write(struct transport *transport, struct buffer *bytes) {
  struct stream *self = container_of(transport, struct stream, transport);
  struct buffer frames = self->pong;
  self->pong = (struct buffer){0};
  size_t messages = bytes->length / MESSAGE_BYTES + 1;
  (void)buffer_reserve(&frames, bytes->length + messages * (WEBSOCKET_MAX_HEADER_BYTES + 1));
  for (size_t at = 0; at < bytes->length; at += MESSAGE_BYTES) {
    uint8_t mask[WEBSOCKET_MASK_BYTES];
    websocket_append_message(&frames, new_mask(mask), CHANNEL_STDIN, bytes->data + at,
                             size_min(bytes->length - at, MESSAGE_BYTES));
  }
  buffer_fini(bytes);
  self->connection->type->write(self->connection, &frames);
}

static size_t stream_backlog(const struct transport *transport) {
  const struct transport *connection =
      container_of(transport, struct stream, transport)->connection;
  return connection->type->backlog(connection);
}

static void stream_close(struct transport *transport) {
  struct stream *self = container_of(transport, struct stream, transport);
  transport_close(self->connection);
  http_head_fini(&self->head);
  buffer_fini(&self->report);
  buffer_fini(&self->pong);
  free(self);
}

static const struct transport_type stream_type = {stream_write, stream_backlog, stream_close};

static void end(struct stream *self, const struct error *cause) {
  self->state = STREAM_ENDED;
  if (self->opener && !self->is_upgraded) op_cancel(self->opener, cause);
  transport_end(&self->transport, cause);
}

static void reject(struct stream *self, const char *what) {
  struct error error = {0};
  error_set_reason(&error, FAIL_BACKEND, "kubernetes.no-stream", "the server sent %s", what);
  end(self, &error);
}

bool exec_says_not_running(const char *message) {
  static const char *const PHRASES[] = {
      "does not have a host assigned",
      "in a completed pod", /* the API server */
      "pod does not exist",
      "container not found", /* the kubelet */
      "is not created or running",
      "is in CONTAINER_",
      "no running task", /* runtimes */
      "in a stopped",
      "in a deleted",
  };
  for (size_t i = 0; i < COUNT_OF(PHRASES); i++)
    if (strstr(message, PHRASES[i])) return true;
  return false;
}

/* -1 unless the Status says that the program ran to its end. */
static int exit_code_of(const cJSON *status) {
  if (strcmp(json_string(status, "status", ""), "Success") == 0) return 0;
  const cJSON *cause = NULL, *causes = json_member(json_member(status, "details"), "causes");
  cJSON_ArrayForEach (cause, causes) {
    if (strcmp(json_string(cause, "reason", ""), "ExitCode") != 0) continue;
    long code = strtol(json_string(cause, "message", ""), NULL, 10);
    if (code > 0 && code <= MAX_EXIT_CODE) return (int)code;
  }
  return -1;
}

/* The Status, if one came, says more than the end of the connection does. */
static void end_with_status(struct stream *self, const struct error *otherwise) {
  cJSON *status = cJSON_ParseWithLength(buffer_string(&self->report), self->report.length);
  struct error error = {0};
  const char *message = json_string(status, "message", NULL);
  self->exit_code = exit_code_of(status);
  if (self->exit_code >= 0) {
    error_set_reason(&error, FAIL_UNREACHABLE, EXEC_ENDED, "the program exited with code %d",
                     self->exit_code);
  } else if (message) {
    error_set_reason(&error, FAIL_UNREACHABLE,
                     exec_says_not_running(message) ? EXEC_NOT_RUNNING : EXEC_FAILED, "%.*s",
                     MAX_QUOTED_BYTES, message);
  }
  cJSON_Delete(status);
  end(self, error.code ? &error : otherwise);
}

static void keep_report(struct stream *self, const char *bytes, size_t length) {
  buffer_append(&self->report, bytes, size_min(length, MAX_REPORT_BYTES - self->report.length));
}

static void on_payload(struct stream *self, const char *bytes, size_t length) {
  switch (self->channel) {
  case CHANNEL_STDOUT: transport_deliver(&self->transport, bytes, length); break;
  case CHANNEL_STDERR: transport_deliver_stderr(&self->transport, bytes, length); break;
  case CHANNEL_STATUS: keep_report(self, bytes, length); break;
  default: reject(self, "a message on an unknown channel");
  }
}

static void on_ping(struct stream *self, const char *bytes, size_t length) {
  uint8_t mask[WEBSOCKET_MASK_BYTES];
  buffer_truncate(&self->pong, 0);
  websocket_append_pong(&self->pong, new_mask(mask), bytes, length);
  if (stream_backlog(&self->transport) <= MAX_BACKLOG_FOR_PONG)
    self->connection->type->write(self->connection, &self->pong);
}

static void read_frames(struct stream *self, const char *bytes, size_t length) {
  static const struct error closed = {FAIL_UNREACHABLE, "net.lost", "the server closed the stream"};
  for (size_t at = 0; at < length && self->state == STREAM_OPEN;) {
    struct websocket_event event;
    at += websocket_decode(&self->decoder, bytes + at, length - at, &event);
    switch (event.type) {
    case WEBSOCKET_NOTHING: break;
    case WEBSOCKET_MESSAGE:
      self->channel = (uint8_t)event.bytes[0];
      on_payload(self, event.bytes + 1, event.length - 1);
      break;
    case WEBSOCKET_MORE: on_payload(self, event.bytes, event.length); break;
    case WEBSOCKET_PING: on_ping(self, event.bytes, event.length); break;
    case WEBSOCKET_CLOSE: end_with_status(self, &closed); break;
    case WEBSOCKET_INVALID: reject(self, event.bytes); break;
    }
  }
}

/* The server keeps the connection open after a refusal. Returns whether the body is there, and then
 * leaves just that: of a chunked one, the first chunk, which is how a short text is sent. */
static bool trim_refusal(struct stream *self) {
  struct buffer *body = &self->report;
  const char *text = buffer_string(body), *size = http_head_find(&self->head, "content-length");
  size_t start = 0, length = MAX_REPORT_BYTES;
  if (http_head_find(&self->head, "transfer-encoding")) {
    const char *newline = memchr(text, '\n', body->length);
    start = newline ? (size_t)(newline + 1 - text) : 0;
    if (newline) length = strtoul(text, NULL, 16);
  } else if (size) {
    length = strtoul(size, NULL, 10);
  }
  length = size_min(length, MAX_REPORT_BYTES - start);
  if (body->length < start + length) return false;
  buffer_consume(body, start);
  buffer_truncate(body, length);
  return true;
}

static void on_head(struct stream *self) {
  if (self->head.state == HTTP_HEAD_INVALID) {
    reject(self, "a reply that is not HTTP");
  } else if (self->head.status != STATUS_UPGRADED) {
    self->state = STREAM_REFUSAL;
  } else {
    const char *fault = websocket_check_upgrade(&self->head, &self->offer);
    self->is_upgraded = !fault;
    self->state = STREAM_OPEN;
    if (fault) reject(self, fault);
  }
}

static void on_data(struct transport_reader *reader, const char *bytes, size_t length) {
  struct stream *self = container_of(reader, struct stream, reader);
  size_t used = 0;
  if (self->state == STREAM_HEAD) {
    used = http_head_feed(&self->head, bytes, length);
    if (self->head.state != HTTP_HEAD_PARTIAL) on_head(self);
  }
  if (self->state == STREAM_REFUSAL) {
    keep_report(self, bytes + used, length - used);
    if (trim_refusal(self)) self->state = STREAM_REFUSED;
  }
  read_frames(self, bytes + used, length - used);
  if (self->opener) op_wake(self->opener);
}

static void on_end(struct transport_reader *reader, const struct error *cause) {
  struct stream *self = container_of(reader, struct stream, reader);
  if (self->state == STREAM_HEAD) end(self, cause);
  if (self->state == STREAM_OPEN) end_with_status(self, cause);
  if (self->state == STREAM_REFUSAL) self->state = STREAM_REFUSED;
  if (self->opener) op_wake(self->opener);
}

int kubernetes_stream_exit_code(const struct transport *transport) {
  return container_of(transport, struct stream, transport)->exit_code;
}

struct opener {
  struct op op;
  struct stream *stream; /* until it is handed over */
  struct http_reply *refusal;
  struct transport **result;
};

static enum step opener_step(struct op *op) {
  struct opener *self = container_of(op, struct opener, op);
  struct stream *stream = self->stream;
  if (!stream->opener) {
    stream->opener = op;
    transport_read(stream->connection, &stream->reader);
  }
  if (stream->state == STREAM_REFUSED) {
    *self->refusal = (struct http_reply){stream->head, stream->report, true};
    stream->head = (struct http_head){0};
    stream->report = (struct buffer){0};
    return STEP_DONE;
  }
  if (!stream->is_upgraded) return STEP_WAIT;
  stream->opener = NULL;
  http_head_fini(&stream->head);
  *self->result = &stream->transport;
  self->stream = NULL;
  return STEP_DONE;
}

static void opener_abort(struct op *op) {
  struct opener *self = container_of(op, struct opener, op);
  if (self->stream) transport_close(&self->stream->transport);
}

struct op *kubernetes_stream_open(struct driver *driver, struct transport *connection,
                                  struct buffer *request, const struct websocket_offer *offer,
                                  struct http_reply *refusal, struct transport **transport) {
  static const struct op_type type = {
      .name = "kubernetes.upgrade", .step = opener_step, .abort = opener_abort};
  struct opener *self = OP_NEW(driver, &type, struct opener);
  self->refusal = refusal;
  self->result = transport;
  struct stream *stream = self->stream = memory_alloc(sizeof *stream);
  stream->transport.type = &stream_type;
  stream->connection = connection;
  stream->reader = (struct transport_reader){on_data, on_end};
  stream->offer = *offer;
  websocket_append_offer(request, offer);
  buffer_append_string(request, "\r\n");
  connection->type->write(connection, request);
  return &self->op;
}
