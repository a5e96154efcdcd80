#include "backends/docker/exec_stream.h"

#include <stdlib.h>
#include <string.h>

#include "backends/docker/formats/demux.h"
#include "core/memory.h"
#include "net/head.h"
#include "wire/frame.h"

enum { STATUS_UPGRADED = 101, STATUS_OK = 200, STATUS_NOT_RUNNING = 409, MAX_OPENING_BYTES = 4096 };

struct exec_stream {
  struct transport transport;
  struct transport *connection;
  struct transport_reader reader;
  struct http_head head;
  struct demux demux;

  /* Until the runner has greeted. */
  struct op *opener;
  struct buffer opening; /* the first output on stdout or stderr */
  bool greeted, failed;
};

static void exec_write(struct transport *transport, struct buffer *bytes) {
  struct transport *connection = container_of(transport, struct exec_stream, transport)->connection;
  connection->type->write(connection, bytes);
}

static size_t exec_backlog(const struct transport *transport) {
  const struct transport *connection =
      container_of(transport, struct exec_stream, transport)->connection;
  return connection->type->backlog(connection);
}

static void exec_close(struct transport *transport) {
  struct exec_stream *self = container_of(transport, struct exec_stream, transport);
  transport_close(self->connection);
  http_head_fini(&self->head);
  buffer_fini(&self->opening);
  free(self);
}

static const struct transport_type exec_type = {exec_write, exec_backlog, exec_close};

static void end(struct exec_stream *self, const struct error *cause) {
  self->failed = true;
  if (self->opener) op_wake(self->opener);
  transport_end(&self->transport, cause);
}

static void keep_opening(struct exec_stream *self, const char *bytes, size_t length) {
  buffer_append(&self->opening, bytes, size_min(length, MAX_OPENING_BYTES - self->opening.length));
}

static void seek_greeting(struct exec_stream *self, const char *bytes, size_t length) {
  struct buffer *opening = &self->opening;
  keep_opening(self, bytes, length);
  self->greeted = strstr(buffer_string(opening), WIRE_MARKER) != NULL;
  if (!self->greeted && opening->length == MAX_OPENING_BYTES) self->failed = true;
  op_wake(self->opener);
}

static void on_payload(void *listener, enum demux_output output, const char *bytes, size_t length) {
  struct exec_stream *self = listener;
  if (!self->greeted) seek_greeting(self, bytes, length);
  if (output == DEMUX_STDOUT) {
    transport_deliver(&self->transport, bytes, length);
  } else {
    transport_deliver_stderr(&self->transport, bytes, length);
  }
}

static bool is_accepted(const struct http_head *head) {
  return head->state == HTTP_HEAD_COMPLETE &&
         (head->status == STATUS_UPGRADED || head->status == STATUS_OK);
}

static void on_data(struct transport_reader *reader, const char *bytes, size_t length) {
  struct exec_stream *self = container_of(reader, struct exec_stream, reader);
  if (self->failed) return;
  size_t used = http_head_feed(&self->head, bytes, length);
  if (self->head.state == HTTP_HEAD_PARTIAL) return;

  if (is_accepted(&self->head) &&
      demux_feed(&self->demux, bytes + used, length - used, on_payload, self))
    return;
  if (!self->greeted) keep_opening(self, bytes + used, length - used);
  struct error error = {0};
  error_set_reason(&error, FAIL_BACKEND, "docker.engine-error", "the engine sent a bad frame");
  end(self, &error);
}

static void on_end(struct transport_reader *reader, const struct error *cause) {
  end(container_of(reader, struct exec_stream, reader), cause);
}

struct opener {
  struct op op;
  struct exec_stream *exec; /* until it is handed over */
  struct transport **result;
};

static enum step opener_step(struct op *op) {
  struct opener *self = container_of(op, struct opener, op);
  struct exec_stream *exec = self->exec;
  if (!exec->opener) {
    exec->opener = op;
    transport_read(exec->connection, &exec->reader);
  }
  if (!exec->greeted && !exec->failed) return STEP_WAIT;
  if (!exec->greeted) {
    /* A connection that is cut, or a refusal by a proxy, is no reason to restart the container. */
    bool reached = exec->opening.length > 0 &&
                   (is_accepted(&exec->head) || exec->head.status == STATUS_NOT_RUNNING);
    const char *output = buffer_string(&exec->opening);
    if (!*output) output = "the connection closed";
    return op_fail(op, FAIL_BACKEND, reached ? RUNNER_FAILED : "docker.no-stream",
                   "start the runner: %.*s (HTTP %d)", (int)strcspn(output, "\r\n"), output,
                   exec->head.status);
  }
  exec->opener = NULL;
  buffer_fini(&exec->opening);
  *self->result = &exec->transport;
  self->exec = NULL;
  return STEP_DONE;
}

static void opener_abort(struct op *op) {
  struct opener *self = container_of(op, struct opener, op);
  if (self->exec) transport_close(&self->exec->transport);
}

static const struct op_type opener_type = {
    .name = "docker.start-exec", .step = opener_step, .abort = opener_abort};

struct op *exec_stream_open(struct driver *driver, struct transport *connection,
                            struct buffer *request, struct transport **transport) {
  struct opener *self = OP_NEW(driver, &opener_type, struct opener);
  self->result = transport;
  struct exec_stream *exec = self->exec = memory_alloc(sizeof *exec);
  exec->transport.type = &exec_type;
  exec->connection = connection;
  exec->reader = (struct transport_reader){on_data, on_end};
  connection->type->write(connection, request);
  return &self->op;
}
