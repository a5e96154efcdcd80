#include "net/socket.h"

#include <stdlib.h>

#include "core/memory.h"
#include "net/transfer.h"

enum { SHUT_WRITING = 1 }; /* SHUT_WR, and Windows' SD_SEND */

struct lookup {
  struct op op;
  struct transfer transfer;
  struct found_addresses *found;
};

/* curl has no call that only resolves, but it offers each address here before it connects. */
static curl_socket_t on_address(void *data, curlsocktype purpose, struct curl_sockaddr *offered) {
  (void)purpose;
  struct found_addresses *found = data;
  if (found->count < MAX_FOUND_ADDRESSES) {
    found->count += address_from_sockaddr(&found->items[found->count], &offered->addr);
  }
  return CURL_SOCKET_BAD;
}

static enum step lookup_step(struct op *op) {
  struct lookup *self = container_of(op, struct lookup, op);
  if (!transfer_advance(&self->transfer)) return STEP_WAIT;
  if (self->found->count > 0) return STEP_DONE;
  return op_fail(op, FAIL_UNREACHABLE, "net.dns", "resolve the name: it has no address");
}

static void lookup_abort(struct op *op) {
  transfer_fini(&container_of(op, struct lookup, op)->transfer);
}

struct op *socket_resolve(struct http_client *client, const char *name,
                          struct found_addresses *found) {
  static const struct op_type type = {
      .name = "net.resolve", .step = lookup_step, .abort = lookup_abort};
  struct lookup *self = OP_NEW(client->driver, &type, struct lookup);
  self->found = found;
  found->count = 0;
  char *url = string_format("http://%s/", name);
  transfer_init(&self->transfer, client, &self->op, url);
  free(url);
  CURL *easy = self->transfer.easy;
  curl_easy_setopt(easy, CURLOPT_CONNECT_ONLY, 1L);
  curl_easy_setopt(easy, CURLOPT_DNS_CACHE_TIMEOUT, 0L);
  curl_easy_setopt(easy, CURLOPT_OPENSOCKETFUNCTION, on_address);
  curl_easy_setopt(easy, CURLOPT_OPENSOCKETDATA, found);
  return &self->op;
}

struct socket {
  struct transfer transfer; /* it stays in the multi handle, or curl would close the socket */
  curl_socket_t descriptor;
  uv_poll_t poll;
  int events;
  struct op *watcher;
};

static void on_poll(uv_poll_t *poll, int status, int events) {
  (void)events;
  struct socket *self = poll->data;
  if (status < 0) self->events = 0; /* libuv has stopped polling */
  op_wake(self->watcher);
}

void socket_watch(struct socket *self, struct op *op, int events) {
  self->watcher = op;
  if (events == self->events) return;
  self->events = events;
  uv_poll_start(&self->poll, events, on_poll);
}

enum socket_result socket_read(struct socket *self, struct buffer *bytes, size_t limit) {
  size_t length = 0;
  CURLcode result =
      curl_easy_recv(self->transfer.easy, buffer_reserve(bytes, limit), limit, &length);
  buffer_truncate(bytes, bytes->length + length);
  if (result == CURLE_OK) return length ? SOCKET_MOVED : SOCKET_ENDED;
  return result == CURLE_AGAIN ? SOCKET_BLOCKED : SOCKET_BROKEN;
}

enum socket_result socket_write(struct socket *self, const char *bytes, size_t length,
                                size_t *written) {
  *written = 0;
  CURLcode result = curl_easy_send(self->transfer.easy, bytes, length, written);
  if (result == CURLE_OK) return *written ? SOCKET_MOVED : SOCKET_BLOCKED;
  return result == CURLE_AGAIN ? SOCKET_BLOCKED : SOCKET_BROKEN;
}

void socket_end(struct socket *self) {
  (void)shutdown(self->descriptor, SHUT_WRITING); /* a failure shows at the next read */
}

static void on_closed(uv_handle_t *handle) {
  struct socket *self = handle->data;
  struct driver *driver = self->transfer.client->driver;
  transfer_fini(&self->transfer);
  free(self);
  driver_release(driver);
}

void socket_close(struct socket *self) {
  if (self) uv_close((uv_handle_t *)&self->poll, on_closed);
}

struct dial {
  struct op op;
  struct socket *socket; /* until it is handed over */
  struct socket **result;
};

static enum step dial_step(struct op *op) {
  struct dial *self = container_of(op, struct dial, op);
  struct socket *socket = self->socket;
  if (!transfer_advance(&socket->transfer)) return STEP_WAIT;
  if (socket->transfer.result != CURLE_OK) {
    struct error error = {0};
    transfer_explain(&socket->transfer, "connect", &error);
    op_cancel(op, &error);
    return STEP_DONE;
  }
  socket->descriptor = CURL_SOCKET_BAD;
  curl_easy_getinfo(socket->transfer.easy, CURLINFO_ACTIVESOCKET, &socket->descriptor);
  if (socket->descriptor == CURL_SOCKET_BAD ||
      uv_poll_init_socket(op->driver->loop, &socket->poll, socket->descriptor) < 0) {
    return op_fail(op, FAIL_UNREACHABLE, "net.lost", "connect: the connection broke");
  }
  socket->poll.data = socket;
  driver_hold(op->driver);
  *self->result = socket;
  self->socket = NULL;
  return STEP_DONE;
}

static void dial_abort(struct op *op) {
  struct dial *self = container_of(op, struct dial, op);
  if (self->socket) transfer_fini(&self->socket->transfer);
  free(self->socket);
}

struct op *socket_connect(struct http_client *client, const struct address *address, unsigned port,
                          struct socket **socket) {
  static const struct op_type type = {.name = "net.dial", .step = dial_step, .abort = dial_abort};
  struct dial *self = OP_NEW(client->driver, &type, struct dial);
  self->result = socket;
  self->socket = memory_alloc(sizeof *self->socket);
  char text[ADDRESS_TEXT_BYTES];
  address_format(address, text);
  char *url = address_is_ipv4(address) ? string_format("http://%s:%u/", text, port)
                                       : string_format("http://[%s]:%u/", text, port);
  transfer_init(&self->socket->transfer, client, &self->op, url);
  free(url);
  curl_easy_setopt(self->socket->transfer.easy, CURLOPT_CONNECT_ONLY, 1L);
  curl_easy_setopt(self->socket->transfer.easy, CURLOPT_HTTPPROXYTUNNEL, 1L);
  return &self->op;
}
