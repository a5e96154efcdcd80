#include "backends/ssh/socket.h"

#include <stdlib.h>
#include <string.h>

#include "core/memory.h"

enum {
  /* libuv reads up to 32 times in one turn of the loop, and all of it is decrypted in that turn. */
  READ_BYTES = 16 * 1024,
  /* Only a server that asks for replies and never reads them gets this far. */
  MAX_BACKLOG_BYTES = 4 * 1024 * 1024,
};

struct write {
  uv_write_t request;
  struct buffer bytes;
};

static void notify(struct ssh_socket *socket) {
  if (socket->on_change) socket->on_change(socket->listener);
}

static void end_with(struct ssh_socket *socket, int status) {
  if (!socket->end) socket->end = status;
  (void)uv_read_stop((uv_stream_t *)&socket->tcp);
}

static void on_allocate(uv_handle_t *handle, size_t suggested, uv_buf_t *room) {
  struct ssh_socket *socket = handle->data;
  (void)suggested;
  *room = uv_buf_init(buffer_reserve(&socket->inbound, READ_BYTES), READ_BYTES);
}

static void on_read(uv_stream_t *tcp, ssize_t length, const uv_buf_t *room) {
  struct ssh_socket *socket = tcp->data;
  (void)room;
  if (length == 0) return;
  if (length < 0) {
    end_with(socket, (int)length);
  } else {
    buffer_truncate(&socket->inbound, socket->inbound.length + (size_t)length);
  }
  notify(socket);
}

static void on_connect(uv_connect_t *request, int status) {
  struct ssh_socket *socket = request->handle->data;
  if (status == UV_ECANCELED) return;
  socket->end = status;
  socket->connected = status == 0;
  notify(socket);
}

/* A failed write is not the end: what the server said last can still be read, and then it is. */
static void on_written(uv_write_t *request, int status) {
  struct write *write = container_of(request, struct write, request);
  struct ssh_socket *socket = request->handle->data;
  (void)status;
  buffer_fini(&write->bytes);
  free(write);
  notify(socket);
}

static void on_closed(uv_handle_t *handle) {
  struct ssh_socket *socket = handle->data;
  struct driver *driver = socket->driver;
  buffer_fini(&socket->inbound);
  buffer_fini(&socket->outbound);
  free(socket);
  driver_release(driver);
}

struct ssh_socket *ssh_socket_open(struct driver *driver, const struct sockaddr *address) {
  struct ssh_socket *socket = memory_alloc(sizeof *socket);
  socket->driver = driver;
  driver_hold(driver);
  (void)uv_tcp_init(driver->loop, &socket->tcp);
  socket->tcp.data = socket;
  (void)uv_tcp_nodelay(&socket->tcp, 1);
  socket->end = uv_tcp_connect(&socket->connect, &socket->tcp, address, on_connect);
  return socket;
}

void ssh_socket_close(struct ssh_socket *socket) {
  if (!socket) return;
  socket->on_change = NULL;
  uv_close((uv_handle_t *)&socket->tcp, on_closed);
}

void ssh_socket_listen(struct ssh_socket *socket, void (*on_change)(void *), void *listener) {
  socket->on_change = on_change;
  socket->listener = listener;
  if (!socket->connected || socket->end) return;
  int status = uv_read_start((uv_stream_t *)&socket->tcp, on_allocate, on_read);
  if (status < 0 && status != UV_EALREADY) end_with(socket, status);
}

void ssh_socket_ignore(struct ssh_socket *socket) {
  socket->on_change = NULL;
  (void)uv_read_stop((uv_stream_t *)&socket->tcp);
}

size_t ssh_socket_take(struct ssh_socket *socket, void *bytes, size_t capacity) {
  size_t length = size_min(capacity, socket->inbound.length - socket->inbound_taken);
  if (length) memcpy(bytes, socket->inbound.data + socket->inbound_taken, length);
  socket->inbound_taken += length;
  if (socket->inbound_taken == socket->inbound.length) {
    buffer_fini(&socket->inbound);
    socket->inbound_taken = 0;
  }
  return length;
}

void ssh_socket_flush(struct ssh_socket *socket) {
  if (socket->outbound.length == 0 || socket->end) return;
  if (ssh_socket_backlog(socket) > MAX_BACKLOG_BYTES) {
    end_with(socket, UV_ENOBUFS);
    return;
  }
  struct write *write = memory_alloc(sizeof *write);
  write->bytes = socket->outbound;
  socket->outbound = (struct buffer){0};
  uv_buf_t bytes = uv_buf_init(write->bytes.data, (unsigned)write->bytes.length);
  int status = uv_write(&write->request, (uv_stream_t *)&socket->tcp, &bytes, 1, on_written);
  if (status == 0) return;
  buffer_fini(&write->bytes);
  free(write);
  end_with(socket, status);
}

size_t ssh_socket_backlog(const struct ssh_socket *socket) {
  const uv_stream_t *tcp = (const uv_stream_t *)&socket->tcp;
  return socket->outbound.length + uv_stream_get_write_queue_size(tcp);
}

uv_os_sock_t ssh_socket_descriptor(const struct ssh_socket *socket) {
  uv_os_fd_t descriptor = 0;
  (void)uv_fileno((const uv_handle_t *)&socket->tcp, &descriptor);
  return (uv_os_sock_t)descriptor;
}

const char *ssh_socket_end_text(const struct ssh_socket *socket) {
  return socket->end == UV_EOF ? "the server closed the connection" : uv_strerror(socket->end);
}
