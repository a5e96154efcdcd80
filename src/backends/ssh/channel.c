#include "backends/ssh/channel.h"

#include <stdlib.h>
#include <string.h>

#include "backends/ssh/server.h"
#include "backends/ssh/tcp.h"
#include "core/memory.h"
#include "wire/frame.h"

enum {
  /* The link's credit paces a download, so the window only has to stay out of its way. It costs no
   * memory, since the channel is emptied whenever bytes arrive. */
  WINDOW_BYTES = 4 * WIRE_MAX_WINDOW,
  READ_BYTES = 32 * 1024,
  /* The most that is encrypted in one turn of the loop, or waits for the kernel after that. */
  SEND_BYTES = 256 * 1024,
  /* The most that one packet carries. */
  PACKET_BYTES = 32700,
};

/* Every login shell reads this alike, and all else travels on its input. */
#define COMMAND "exec /bin/sh -s"
#define CHANNEL_TYPE "session"
#define FORWARD_TYPE "direct-tcpip"

/* One write, or several small ones. */
struct chunk {
  struct list in_queue;
  struct buffer bytes;
  size_t sent;
};

struct channel {
  struct transport transport;
  struct ssh_session *session;
  LIBSSH2_CHANNEL *library;
  char *jump_host;
  uv_idle_t idle; /* active while there may be work */
  struct list queue;
  size_t queued_bytes;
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

static void append_uint32(struct buffer *message, size_t value) {
  const uint8_t bytes[] = {(uint8_t)(value >> 24), (uint8_t)(value >> 16), (uint8_t)(value >> 8),
                           (uint8_t)value};
  buffer_append(message, bytes, sizeof bytes);
}

static void append_address(struct buffer *message, const char *host, unsigned port) {
  append_uint32(message, strlen(host));
  buffer_append_string(message, host);
  append_uint32(message, port);
}

/* libssh2's own function for this has a window of 2 MiB, which would pace a distant download. */
int ssh_channel_forward(struct ssh_session *session, void *context) {
  struct ssh_forward *forward = context;
  struct buffer request = {0};
  append_address(&request, forward->host, forward->port);
  append_address(&request, "127.0.0.1", UINT16_MAX); /* the origin, which is only logged */
  forward->channel = libssh2_channel_open_ex(
      session->library, FORWARD_TYPE, sizeof FORWARD_TYPE - 1, WINDOW_BYTES,
      LIBSSH2_CHANNEL_PACKET_DEFAULT, request.data, (unsigned)request.length);
  buffer_fini(&request);
  return forward->channel ? 0 : libssh2_session_last_errno(session->library);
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

static void drop_first_chunk(struct channel *self) {
  struct chunk *chunk = container_of(list_shift(&self->queue), struct chunk, in_queue);
  buffer_fini(&chunk->bytes);
  free(chunk);
}

enum sending { SENDING_DONE, SENDING_PAUSED, SENDING_FAILED };

/* Done when all is sent or the server's window is full, and paused when the socket is. */
static enum sending send_some(struct channel *self) {
  struct ssh_socket *socket = self->session->socket;
  while (self->queued_bytes) {
    if (ssh_socket_backlog(socket) >= SEND_BYTES) return SENDING_PAUSED;
    if (socket->outbound.length == 0 && self->queued_bytes > PACKET_BYTES) {
      (void)buffer_reserve(&socket->outbound,
                           size_min(self->queued_bytes, SEND_BYTES) + (size_t)2 * PACKET_BYTES);
    }
    struct chunk *chunk = container_of(self->queue.next, struct chunk, in_queue);
    ssize_t length = libssh2_channel_write(self->library, chunk->bytes.data + chunk->sent,
                                           chunk->bytes.length - chunk->sent);
    if (length <= 0) return is_failure(length) ? SENDING_FAILED : SENDING_DONE;
    self->queued_bytes -= (size_t)length;
    chunk->sent += (size_t)length;
    if (chunk->sent == chunk->bytes.length) drop_first_chunk(self);
  }
  return SENDING_DONE;
}

static void end(struct channel *self, const struct error *cause) {
  ssh_socket_ignore(self->session->socket);
  (void)uv_idle_stop(&self->idle);
  self->ended = true;
  transport_end(&self->transport, cause);
}

static void end_as_lost(struct channel *self, const char *cause) {
  struct error error = {0};
  error_set_reason(&error, FAIL_UNREACHABLE, "ssh.connection-lost", "%s", cause);
  ssh_name_hop(&error, self->jump_host);
  end(self, &error);
}

static void end_if_over(struct channel *self, bool has_failed) {
  static const struct error program_ended = {FAIL_UNREACHABLE, SSH_PROGRAM_ENDED,
                                             "the program on the server ended"};
  static const struct error next_closed = {FAIL_UNREACHABLE, "", SSH_CLOSED_TEXT};
  const struct error *socket_end = &self->session->socket->end;
  /* A write fails once the next server has hung up, which is not the jump host's fault. */
  if ((!has_failed || self->jump_host) && libssh2_channel_eof(self->library)) {
    end(self, self->jump_host ? &next_closed : &program_ended);
  } else if (has_failed) {
    end_as_lost(self, ssh_session_failure(self->session));
  } else if (socket_end->code) {
    end_as_lost(self, socket_end->message);
  }
}

/* Sending is done once in each turn of the loop, which bounds it and joins small writes. */
static void on_idle(uv_idle_t *idle) {
  struct channel *self = container_of(idle, struct channel, idle);
  struct ssh_socket *socket = self->session->socket;
  enum sending outcome = receive(self) ? send_some(self) : SENDING_FAILED;
  if (outcome != SENDING_FAILED) ssh_socket_flush(socket);
  if (outcome != SENDING_PAUSED || ssh_socket_backlog(socket) >= SEND_BYTES) uv_idle_stop(idle);
  if (self->queued_bytes == 0 && socket->outbound.length == 0) buffer_fini(&socket->outbound);
  end_if_over(self, outcome == SENDING_FAILED);
  transport_drained(&self->transport);
}

static void schedule(struct channel *self) {
  if (!self->ended) (void)uv_idle_start(&self->idle, on_idle);
}

static void on_socket_change(void *listener) {
  struct channel *self = listener;
  if (!receive(self)) end_if_over(self, true);
  schedule(self);
}

static struct chunk *chunk_with_room(struct channel *self, size_t length) {
  if (!list_is_empty(&self->queue)) {
    struct chunk *last = container_of(self->queue.previous, struct chunk, in_queue);
    if (last->bytes.length + length <= PACKET_BYTES) return last;
  }
  struct chunk *chunk = memory_alloc(sizeof *chunk);
  list_append(&self->queue, &chunk->in_queue);
  return chunk;
}

static void channel_write(struct transport *transport, struct buffer *bytes) {
  struct channel *self = container_of(transport, struct channel, transport);
  self->queued_bytes += bytes->length;
  if (bytes->length) buffer_move(&chunk_with_room(self, bytes->length)->bytes, bytes);
  buffer_fini(bytes);
  schedule(self);
}

static size_t channel_backlog(const struct transport *transport) {
  const struct channel *self = container_of(transport, struct channel, transport);
  return self->queued_bytes + ssh_socket_backlog(self->session->socket);
}

static void on_closed(uv_handle_t *handle) {
  struct channel *self = container_of(handle, struct channel, idle);
  struct driver *driver = handle->data;
  while (!list_is_empty(&self->queue)) drop_first_chunk(self);
  free(self->jump_host);
  free(self);
  driver_release(driver);
}

static void channel_close(struct transport *transport) {
  struct channel *self = container_of(transport, struct channel, transport);
  ssh_session_close(self->session);
  uv_close((uv_handle_t *)&self->idle, on_closed);
}

struct transport *ssh_channel_transport(struct ssh_session *session, LIBSSH2_CHANNEL *library,
                                        const char *jump_host) {
  static const struct transport_type type = {channel_write, channel_backlog, channel_close};
  struct driver *driver = session->socket->driver;
  struct channel *self = memory_alloc(sizeof *self);
  self->transport.type = &type;
  self->session = session;
  self->library = library;
  self->jump_host = jump_host ? string_copy(jump_host) : NULL;
  list_init(&self->queue);
  (void)uv_idle_init(driver->loop, &self->idle);
  self->idle.data = driver;
  driver_hold(driver);
  (void)ssh_socket_listen(session->socket, on_socket_change, self);
  schedule(self);
  return &self->transport;
}
