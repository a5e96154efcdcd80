#include "backends/ssh/tcp.h"

#include <stdlib.h>

#include "core/memory.h"

/* libuv reads up to 32 times in one turn of the loop, and all of it is decrypted in that turn. */
enum { READ_BYTES = 64 * 1024 };

struct tcp {
  struct transport transport;
  struct driver *driver;
  uv_tcp_t handle;
  uv_connect_t connect;
  void (*on_connect)(void *owner, int status);
  void *owner;
  char received[READ_BYTES];
};

struct write {
  uv_write_t request;
  struct buffer bytes;
};

static void on_allocate(uv_handle_t *handle, size_t suggested, uv_buf_t *room) {
  struct tcp *self = handle->data;
  (void)suggested;
  *room = uv_buf_init(self->received, sizeof self->received);
}

static void on_read(uv_stream_t *stream, ssize_t length, const uv_buf_t *room) {
  struct tcp *self = stream->data;
  if (length >= 0) {
    transport_deliver(&self->transport, room->base, (size_t)length);
    return;
  }
  struct error cause = {0};
  error_set(&cause, FAIL_UNREACHABLE, "%s",
            length == UV_EOF ? SSH_CLOSED_TEXT : uv_strerror((int)length));
  (void)uv_read_stop(stream);
  transport_end(&self->transport, &cause);
}

static void on_connected(uv_connect_t *request, int status) {
  struct tcp *self = request->handle->data;
  if (uv_is_closing((uv_handle_t *)&self->handle)) return;
  if (status == 0) status = uv_read_start(request->handle, on_allocate, on_read);
  self->on_connect(self->owner, status);
}

static void free_write(struct write *write) {
  buffer_fini(&write->bytes);
  free(write);
}

static void on_written(uv_write_t *request, int status) {
  struct tcp *self = request->handle->data;
  (void)status;
  free_write(container_of(request, struct write, request));
  transport_drained(&self->transport);
}

/* If the kernel takes it all, the writer keeps its storage for the next bytes. A failed write is
 * not the end: what the server said last can still be read, and then it is. */
static void tcp_write(struct transport *transport, struct buffer *bytes) {
  uv_stream_t *stream = (uv_stream_t *)&container_of(transport, struct tcp, transport)->handle;
  uv_buf_t rest = uv_buf_init(bytes->data, (unsigned)bytes->length);
  int status = uv_try_write(stream, &rest, 1);
  size_t written = status > 0 ? (size_t)status : 0;
  if (written == bytes->length) {
    buffer_truncate(bytes, 0);
    return;
  }
  rest = uv_buf_init(bytes->data + written, (unsigned)(bytes->length - written));
  struct write *write = memory_alloc(sizeof *write);
  write->bytes = *bytes;
  *bytes = (struct buffer){0};
  if (uv_write(&write->request, stream, &rest, 1, on_written) < 0) free_write(write);
}

static size_t tcp_backlog(const struct transport *transport) {
  const struct tcp *self = container_of(transport, struct tcp, transport);
  return uv_stream_get_write_queue_size((const uv_stream_t *)&self->handle);
}

static void on_closed(uv_handle_t *handle) {
  struct tcp *self = handle->data;
  struct driver *driver = self->driver;
  free(self);
  driver_release(driver);
}

static void tcp_close(struct transport *transport) {
  uv_close((uv_handle_t *)&container_of(transport, struct tcp, transport)->handle, on_closed);
}

struct transport *ssh_tcp_open(struct driver *driver, const struct sockaddr *address,
                               void (*on_connect)(void *, int), void *owner) {
  static const struct transport_type type = {tcp_write, tcp_backlog, tcp_close};
  struct tcp *self = memory_alloc(sizeof *self);
  self->transport.type = &type;
  self->driver = driver;
  self->on_connect = on_connect;
  self->owner = owner;
  driver_hold(driver);
  (void)uv_tcp_init(driver->loop, &self->handle);
  self->handle.data = self;
  (void)uv_tcp_nodelay(&self->handle, 1);
  int status = uv_tcp_connect(&self->connect, &self->handle, address, on_connected);
  if (status < 0) on_connect(owner, status);
  return &self->transport;
}
