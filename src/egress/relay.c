/* Each direction reads only when the other end has taken what came before, and ends by itself. */
#include "egress/internal.h"
#include "wire/frame.h"

enum { READ_BYTES = WIRE_DOWNLOAD_WINDOW / 4, FIRST_FINAL_STATUS = 200 };

static void take_from_client(struct relay *self) {
  struct buffer *output = &self->call->output;
  if (output->length == 0) return;
  size_t length = body_feed(&self->body, output->data, output->length);
  call_consume(self->call, output->length);
  buffer_truncate(output, length);
  buffer_move(&self->to_server, output);
}

/* Returns the events to wait for. */
static int send_to_server(struct relay *self, size_t *moved) {
  struct buffer *pending = &self->to_server;
  while (pending->length > 0 || self->call->output.length > 0) {
    if (pending->length == 0) take_from_client(self);
    if (pending->length == 0) break;
    size_t written;
    enum socket_result result =
        socket_write(self->socket, pending->data, pending->length, &written);
    if (result == SOCKET_BLOCKED) return UV_WRITABLE;
    *moved += written;
    /* A server that takes no more may still have answered. */
    if (result == SOCKET_BROKEN) self->body.state = BODY_ENDED;
    buffer_consume(pending, result == SOCKET_BROKEN ? pending->length : written);
  }
  if (self->call->output_ended && !self->has_ended_output) {
    self->has_ended_output = true;
    socket_end(self->socket);
  }
  return 0;
}

/* Passes on the heads that are whole, and all that follows the final one. */
static bool forward_heads(struct relay *self) {
  struct buffer *reply = &self->reply;
  size_t start = 0, length;
  while (self->awaits_head &&
         (length = head_measure(reply->data + start, reply->length - start, &self->scanned))) {
    int status = reply_head_forward(reply->data + start, length, &self->call->input);
    if (status == 0) return false;
    self->awaits_head = status < FIRST_FINAL_STATUS;
    self->scanned = 0;
    start += length;
  }
  buffer_consume(reply, start);
  if (self->awaits_head) return reply->length < MAX_HEAD_BYTES;
  buffer_append(&self->call->input, reply->data, reply->length);
  buffer_fini(reply);
  return true;
}

static enum socket_result receive_from_server(struct relay *self, size_t *moved) {
  struct buffer *bytes = self->awaits_head ? &self->reply : &self->call->input;
  size_t before = bytes->length;
  enum socket_result result = socket_read(self->socket, bytes, READ_BYTES);
  *moved += bytes->length - before;
  if (!self->awaits_head || result == SOCKET_BLOCKED) return result;
  return result == SOCKET_MOVED && forward_heads(self) ? SOCKET_MOVED : SOCKET_BROKEN;
}

enum relay_result relay_step(struct relay *self, size_t *moved) {
  struct call *call = self->call;
  int events = send_to_server(self, moved);
  if (self->body.state == BODY_INVALID) return RELAY_BROKEN;
  /* The link wakes the op when it has taken input, which is when the next read is due. */
  if (!call->input_ended && call->input.length == 0) {
    enum socket_result result = receive_from_server(self, moved);
    if (result == SOCKET_BROKEN) return RELAY_BROKEN;
    /* Polling cannot see what TLS has buffered. */
    if (result == SOCKET_MOVED && call->input.length == 0) op_wake(call->op);
    if (result != SOCKET_BLOCKED) call_flush(call);
    call->input_ended = result == SOCKET_ENDED;
    if (!call->input_ended) events |= UV_READABLE;
  }
  socket_watch(self->socket, call->op, events);
  bool is_client_done = self->has_ended_output || self->body.state != BODY_ENDLESS;
  return call->input_ended && is_client_done ? RELAY_SERVED : RELAY_OPEN;
}

void relay_fini(struct relay *self) {
  socket_close(self->socket);
  self->socket = NULL;
  buffer_fini(&self->to_server);
  buffer_fini(&self->reply);
}
