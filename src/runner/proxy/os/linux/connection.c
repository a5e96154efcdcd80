#include "runner/proxy/os/linux/connection.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include "wire/frame.h"

struct connection {
  int socket;
  bool has_ended_input;
};

static bool is_passing(int number) {
  return number == EAGAIN || number == EINTR;
}

static bool write_input(struct stream *stream, struct connection *self) {
  struct buffer *input = &stream->input;
  if (input->length > 0) {
    ssize_t count = send(self->socket, input->data, input->length, MSG_NOSIGNAL);
    if (count < 0 && !is_passing(errno)) return false;
    if (count > 0) buffer_consume(input, (size_t)count);
  }
  if (input->length > 0) {
    stream_wait(stream, self->socket, WAIT_WRITE);
  } else if (stream->input_ended && !self->has_ended_input) {
    self->has_ended_input = true;
    shutdown(self->socket, SHUT_WR);
  }
  return true;
}

static bool read_output(struct stream *stream, const struct connection *self) {
  struct buffer *output = &stream->output;
  if (output->length > 0 || stream->output_ended) return true;
  ssize_t count = recv(self->socket, buffer_reserve(output, WIRE_MAX_CHUNK), WIRE_MAX_CHUNK, 0);
  if (count < 0 && !is_passing(errno)) return false;
  buffer_truncate(output, count > 0 ? (size_t)count : 0);
  if (count < 0) stream_wait(stream, self->socket, WAIT_READ);
  stream->output_ended = count == 0;
  return true;
}

static bool connection_step(struct stream *stream) {
  struct connection *self = stream->state;
  if (write_input(stream, self) && read_output(stream, self)) {
    return !(self->has_ended_input && stream->output_ended);
  }
  buffer_truncate(&stream->output, 0);
  return error_set(&stream->request.error, FAIL_IO, "the client's connection broke");
}

/* Unless the client has been given everything, it gets a reset and not an orderly end. */
static void connection_close(struct stream *stream) {
  const struct connection *self = stream->state;
  const struct linger at_once = {.l_onoff = 1};
  if (!self->has_ended_input) {
    setsockopt(self->socket, SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
  }
  close(self->socket);
}

void connection_start(struct stream *listener, int socket) {
  static const struct stream_type type = {
      .state_bytes = sizeof(struct connection), .step = connection_step, .close = connection_close};
  const int on = 1;
  setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  struct connection *self = stream_open(listener, &type)->state;
  self->socket = socket;
}
