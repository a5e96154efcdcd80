#include "net/connection.h"

#include <stdlib.h>

#include "core/memory.h"
#include "net/transfer.h"

enum {
  READ_BYTES = 64 * 1024,
  MAX_READS_IN_A_TURN = 8, /* so that a flood leaves the loop to others */
};

struct connection {
  struct transport transport;
  struct transfer transfer; /* it stays in the multi handle, or curl would close the socket */
  struct driver *driver;
  uv_poll_t poll;
  uv_idle_t more; /* goes on reading next turn: polling cannot see what TLS has buffered */
  int events;
  struct buffer outgoing;
  size_t sent; /* of `outgoing` */
  bool ended, send_failed;
  unsigned open_handles;
};

static void on_poll(uv_poll_t *, int status, int events);
static void on_more(uv_idle_t *);

static size_t connection_backlog(const struct transport *transport) {
  const struct connection *self = container_of(transport, struct connection, transport);
  return self->outgoing.length - self->sent;
}

static void update_poll(struct connection *self) {
  int events = UV_READABLE | (connection_backlog(&self->transport) > 0 ? UV_WRITABLE : 0);
  if (self->ended || events == self->events) return;
  self->events = events;
  uv_poll_start(&self->poll, events, on_poll);
}

static void end(struct connection *self, const char *cause) {
  self->ended = true;
  uv_poll_stop(&self->poll);
  uv_idle_stop(&self->more);
  struct error error = {0};
  error_set_reason(&error, FAIL_UNREACHABLE, "net.lost", "%s", cause);
  transport_end(&self->transport, &error);
}

static void send_outgoing(struct connection *self) {
  struct buffer *outgoing = &self->outgoing;
  CURLcode result = CURLE_OK;
  while (result == CURLE_OK && self->sent < outgoing->length) {
    size_t length = 0;
    result = curl_easy_send(self->transfer.easy, outgoing->data + self->sent,
                            outgoing->length - self->sent, &length);
    if (result == CURLE_OK) self->sent += length;
  }
  if (result != CURLE_AGAIN) {
    buffer_fini(outgoing);
    self->sent = 0;
  } else if (self->sent > outgoing->length / 2) {
    buffer_consume(outgoing, self->sent);
    self->sent = 0;
  }
  if (result != CURLE_OK && result != CURLE_AGAIN) {
    self->send_failed = true; /* reported after the peer's last words have been read */
    uv_idle_start(&self->more, on_more);
  }
  update_poll(self);
}

static void receive(struct connection *self) {
  char bytes[READ_BYTES];
  for (int reads = 0; reads < MAX_READS_IN_A_TURN; reads++) {
    size_t length = 0;
    CURLcode result = curl_easy_recv(self->transfer.easy, bytes, sizeof bytes, &length);
    if (result == CURLE_AGAIN && !self->send_failed) {
      uv_idle_stop(&self->more);
      return;
    }
    if (result != CURLE_OK || length == 0) {
      end(self, result == CURLE_OK ? "the connection was closed" : "the connection broke");
      return;
    }
    transport_deliver(&self->transport, bytes, length);
  }
  uv_idle_start(&self->more, on_more);
}

static void on_more(uv_idle_t *more) {
  receive(more->data);
}

static void on_poll(uv_poll_t *poll, int status, int events) {
  struct connection *self = poll->data;
  if (status < 0) self->send_failed = true;
  if (events & UV_WRITABLE) send_outgoing(self);
  if (status < 0 || events & UV_READABLE) receive(self);
}

static void connection_write(struct transport *transport, struct buffer *bytes) {
  struct connection *self = container_of(transport, struct connection, transport);
  if (self->ended || self->send_failed) {
    buffer_fini(bytes);
  } else if (connection_backlog(transport) > 0) {
    buffer_append(&self->outgoing, bytes->data, bytes->length);
    buffer_fini(bytes);
  } else {
    self->outgoing = *bytes;
    *bytes = (struct buffer){0};
    send_outgoing(self);
  }
}

static void on_closed(uv_handle_t *handle) {
  struct connection *self = handle->data;
  if (--self->open_handles > 0) return;
  struct driver *driver = self->driver;
  transfer_fini(&self->transfer);
  buffer_fini(&self->outgoing);
  free(self);
  driver_release(driver);
}

static void connection_close(struct transport *transport) {
  struct connection *self = container_of(transport, struct connection, transport);
  uv_close((uv_handle_t *)&self->poll, on_closed);
  uv_close((uv_handle_t *)&self->more, on_closed);
}

static const struct transport_type connection_type = {connection_write, connection_backlog,
                                                      connection_close};

/* Takes over from curl, which has stopped polling the socket by now. */
static bool start_polling(struct connection *self) {
  curl_socket_t socket = CURL_SOCKET_BAD;
  curl_easy_getinfo(self->transfer.easy, CURLINFO_ACTIVESOCKET, &socket);
  if (socket == CURL_SOCKET_BAD) return false;
  if (uv_poll_init_socket(self->driver->loop, &self->poll, socket) < 0) return false;
  uv_idle_init(self->driver->loop, &self->more);
  self->poll.data = self->more.data = self;
  self->open_handles = 2;
  driver_hold(self->driver);
  update_poll(self);
  return true;
}

struct opening {
  struct op op;
  struct connection *connection; /* until it is handed over */
  struct transport **result;
  char *what;
};

static enum step opening_step(struct op *op) {
  struct opening *self = container_of(op, struct opening, op);
  struct connection *connection = self->connection;
  if (!transfer_advance(&connection->transfer)) return STEP_WAIT;
  if (connection->transfer.result != CURLE_OK) {
    struct error error = {0};
    transfer_explain(&connection->transfer, self->what, &error);
    op_cancel(op, &error);
    return STEP_DONE;
  }
  if (!start_polling(connection)) {
    return op_fail(op, FAIL_UNREACHABLE, "net.lost", "%s: the connection broke", self->what);
  }
  *self->result = &connection->transport;
  self->connection = NULL;
  return STEP_DONE;
}

static void opening_abort(struct op *op) {
  struct opening *self = container_of(op, struct opening, op);
  if (self->connection) transfer_fini(&self->connection->transfer);
}

static void opening_release(struct op *op) {
  struct opening *self = container_of(op, struct opening, op);
  free(self->connection);
  free(self->what);
}

static const struct op_type opening_type = {.name = "net.connect",
                                            .step = opening_step,
                                            .abort = opening_abort,
                                            .release = opening_release};

struct op *connection_open(struct http_client *client, const char *url, const char *what,
                           struct transport **transport) {
  struct opening *self = OP_NEW(client->driver, &opening_type, struct opening);
  self->result = transport;
  self->what = string_copy(what);
  struct connection *connection = self->connection = memory_alloc(sizeof *connection);
  connection->transport.type = &connection_type;
  connection->driver = client->driver;
  transfer_init(&connection->transfer, client, &self->op, url);
  curl_easy_setopt(connection->transfer.easy, CURLOPT_CONNECT_ONLY, 1L);
  return &self->op;
}
