#include "backends/ssh/socket.h"

#include <stdlib.h>
#include <string.h>

#include "core/memory.h"

enum {
  /* Only a server that asks for replies and never reads them gets this far. */
  MAX_BACKLOG_BYTES = 4 * 1024 * 1024,
  /* Bytes wait only during a login, when a sound server has little to say. */
  MAX_UNREAD_BYTES = 4 * 1024 * 1024,
};

static void notify(struct ssh_socket *socket) {
  if (socket->on_change) socket->on_change(socket->listener);
}

static void keep(struct ssh_socket *socket, struct buffer *unread, const char *bytes,
                 size_t length) {
  if (unread->length + length <= MAX_UNREAD_BYTES) {
    buffer_append(unread, bytes, length);
  } else {
    error_set(&socket->end, FAIL_UNREACHABLE, SSH_FLOODED_TEXT);
  }
}

static void on_data(struct transport_reader *reader, const char *bytes, size_t length) {
  struct ssh_socket *socket = container_of(reader, struct ssh_socket, reader);
  if (socket->end.code) return;
  if (!socket->on_change) {
    keep(socket, &socket->held, bytes, length);
    return;
  }
  socket->lent = bytes;
  socket->lent_length = length;
  notify(socket);
  keep(socket, &socket->inbound, socket->lent, socket->lent_length);
  socket->lent_length = 0;
}

static void on_end(struct transport_reader *reader, const struct error *cause) {
  struct ssh_socket *socket = container_of(reader, struct ssh_socket, reader);
  error_copy(&socket->end, cause);
  notify(socket);
}

static void on_drain(struct transport_reader *reader) {
  notify(container_of(reader, struct ssh_socket, reader));
}

struct ssh_socket *ssh_socket_new(struct driver *driver, struct transport *transport) {
  struct ssh_socket *socket = memory_alloc(sizeof *socket);
  socket->driver = driver;
  socket->transport = transport;
  socket->reader = (struct transport_reader){on_data, on_end};
  transport_watch_backlog(transport, on_drain);
  transport_read(transport, &socket->reader);
  return socket;
}

void ssh_socket_close(struct ssh_socket *socket) {
  transport_close(socket->transport);
  buffer_fini(&socket->inbound);
  buffer_fini(&socket->held);
  buffer_fini(&socket->outbound);
  free(socket);
}

bool ssh_socket_listen(struct ssh_socket *socket, void (*on_change)(void *), void *listener) {
  socket->on_change = on_change;
  socket->listener = listener;
  bool has_news = socket->held.length > 0;
  buffer_move(&socket->inbound, &socket->held);
  buffer_fini(&socket->held);
  return has_news;
}

void ssh_socket_ignore(struct ssh_socket *socket) {
  socket->on_change = NULL;
}

static size_t take_lent(struct ssh_socket *socket, void *bytes, size_t capacity) {
  size_t length = size_min(capacity, socket->lent_length);
  if (length == 0) return 0;
  memcpy(bytes, socket->lent, length);
  socket->lent += length;
  socket->lent_length -= length;
  return length;
}

size_t ssh_socket_take(struct ssh_socket *socket, void *bytes, size_t capacity) {
  if (socket->inbound.length == 0) return take_lent(socket, bytes, capacity);
  size_t length = size_min(capacity, socket->inbound.length - socket->inbound_taken);
  memcpy(bytes, socket->inbound.data + socket->inbound_taken, length);
  socket->inbound_taken += length;
  if (socket->inbound_taken == socket->inbound.length) {
    buffer_fini(&socket->inbound);
    socket->inbound_taken = 0;
  }
  return length;
}

void ssh_socket_flush(struct ssh_socket *socket) {
  if (socket->outbound.length == 0 || socket->end.code) return;
  if (ssh_socket_backlog(socket) > MAX_BACKLOG_BYTES) {
    error_set(&socket->end, FAIL_UNREACHABLE, "%s", uv_strerror(UV_ENOBUFS));
    return;
  }
  socket->transport->type->write(socket->transport, &socket->outbound);
}

size_t ssh_socket_backlog(const struct ssh_socket *socket) {
  return socket->outbound.length + socket->transport->type->backlog(socket->transport);
}
