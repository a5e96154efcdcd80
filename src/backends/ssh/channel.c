#include "backends/ssh/channel.h"

#include <stdlib.h>

#include "core/memory.h"
#include "wire/frame.h"

enum {
  /* The link's credit paces a download, so the window only has to stay out of its way. It costs no
   * memory, since the channel is emptied whenever bytes arrive. */
  WINDOW_BYTES = 4 * WIRE_MAX_WINDOW,
  READ_BYTES = 32 * 1024,
  /* The most that is encrypted in one turn of the loop, or waits for the kernel after that. */
  SEND_BYTES = 256 * 1024,
};

/* Every login shell reads this alike, and all else travels on its input. */
#define COMMAND "exec /bin/sh -s"
#define CHANNEL_TYPE "session"

struct channel {
  struct transport transport;
  struct ssh_session *session;
  LIBSSH2_CHANNEL *library;
  uv_idle_t idle; /* active while there may be work */
  struct buffer sending, queued;
  size_t sent; /* how much of `sending` */
  bool ended;
};

int ssh_channel_open(struct ssh_session *session, void *context) {
  LIBSSH2_CHANNEL **channel = context;
  if (!*channel) {
    *channel = libssh2_channel_open_ex(session->library, CHANNEL_TYPE, sizeof CHANNEL_TYPE - 1,
                                       WINDOW_BYTES, LIBSSH2_CHANNEL_PACKET_DEFAULT, NULL, 0);
  }
  if (!*channel) return libssh2_session_last_errno(session->library);
  return libssh2_channel_exec(*channel, COMMAND);
}

static bool is_failure(ssize_t status) {
  return status < 0 && status != LIBSSH2_ERROR_EAGAIN;
}

/* Delivers all that has arrived. Both outputs share the window, so both must be read. */
static bool receive(struct channel *self) {
  char bytes[READ_BYTES];
  for (;;) {
    ssize_t noise = libssh2_channel_read_stderr(self->library, bytes, sizeof bytes);
    if (is_failure(noise)) return false;
    if (noise > 0) transport_deliver_stderr(&self->transport, bytes, (size_t)noise);
    ssize_t length = libssh2_channel_read(self->library, bytes, sizeof bytes);
    if (is_failure(length)) return false;
    if (length > 0) transport_deliver(&self->transport, bytes, (size_t)length);
    if (noise <= 0 && length <= 0) return !ssh_session_is_flooded(self->session);
  }
}

/* Stops when all is sent, or when the server's window or the socket is full. */
static bool send_some(struct channel *self) {
  while (ssh_socket_backlog(self->session->socket) < SEND_BYTES) {
    if (self->sent == self->sending.length) {
      buffer_fini(&self->sending);
      self->sending = self->queued;
      self->queued = (struct buffer){0};
      self->sent = 0;
      if (self->sending.length == 0) break;
    }
    ssize_t length = libssh2_channel_write(self->library, self->sending.data + self->sent,
                                           self->sending.length - self->sent);
    if (length <= 0) return !is_failure(length);
    self->sent += (size_t)length;
  }
  return true;
}

static void end(struct channel *self, const char *reason, const char *cause) {
  struct error error = {0};
  error_set_reason(&error, FAIL_UNREACHABLE, reason, "%s", cause);
  ssh_socket_ignore(self->session->socket);
  (void)uv_idle_stop(&self->idle);
  self->ended = true;
  transport_end(&self->transport, &error);
}

static void end_if_over(struct channel *self) {
  if (libssh2_channel_eof(self->library)) {
    end(self, SSH_PROGRAM_ENDED, "the program on the server ended");
  } else if (self->session->socket->end) {
    end(self, "ssh.connection-lost", ssh_socket_end_text(self->session->socket));
  }
}

static void on_idle(uv_idle_t *idle) {
  struct channel *self = container_of(idle, struct channel, idle);
  (void)uv_idle_stop(idle);
  if (!receive(self) || !send_some(self)) {
    end(self, "ssh.connection-lost", ssh_session_failure(self->session));
    return;
  }
  ssh_socket_flush(self->session->socket);
  end_if_over(self);
}

/* All the work is done once in each turn of the loop, which bounds it and joins small writes. */
static void schedule(void *listener) {
  struct channel *self = listener;
  if (!self->ended) (void)uv_idle_start(&self->idle, on_idle);
}

static void channel_write(struct transport *transport, struct buffer *bytes) {
  struct channel *self = container_of(transport, struct channel, transport);
  if (self->queued.length) {
    buffer_append(&self->queued, bytes->data, bytes->length);
    buffer_fini(bytes);
  } else {
    buffer_fini(&self->queued);
    self->queued = *bytes;
    *bytes = (struct buffer){0};
  }
  schedule(self);
}

static size_t channel_backlog(const struct transport *transport) {
  const struct channel *self = container_of(transport, struct channel, transport);
  return self->queued.length + self->sending.length - self->sent +
         ssh_socket_backlog(self->session->socket);
}

static void on_closed(uv_handle_t *handle) {
  struct channel *self = container_of(handle, struct channel, idle);
  struct driver *driver = handle->data;
  buffer_fini(&self->sending);
  buffer_fini(&self->queued);
  free(self);
  driver_release(driver);
}

static void channel_close(struct transport *transport) {
  struct channel *self = container_of(transport, struct channel, transport);
  ssh_session_close(self->session);
  uv_close((uv_handle_t *)&self->idle, on_closed);
}

struct transport *ssh_channel_transport(struct ssh_session *session, LIBSSH2_CHANNEL *library) {
  static const struct transport_type type = {channel_write, channel_backlog, channel_close};
  struct driver *driver = session->socket->driver;
  struct channel *self = memory_alloc(sizeof *self);
  self->transport.type = &type;
  self->session = session;
  self->library = library;
  (void)uv_idle_init(driver->loop, &self->idle);
  self->idle.data = driver;
  driver_hold(driver);
  ssh_socket_listen(session->socket, schedule, self);
  schedule(self);
  return &self->transport;
}
