/* A TCP connection as two buffers. libssh2 touches only those, so its sends never block halfway
 * through a packet, and its calls can run on any thread. */
#pragma once

#include "core/async/op.h"
#include "core/buffer.h"

struct ssh_socket {
  struct driver *driver;
  struct buffer outbound; /* leaves with the next ssh_socket_flush() */
  bool connected;
  int end; /* a libuv error, once the connection has failed or ended */

  /* Private. */
  uv_tcp_t tcp;
  uv_connect_t connect;
  struct buffer inbound;
  size_t inbound_taken;
  void (*on_change)(void *listener);
  void *listener;
};

/* Starts to connect. */
struct ssh_socket *ssh_socket_open(struct driver *, const struct sockaddr *);
/* Drops what has not left yet. NULL is ignored. */
void ssh_socket_close(struct ssh_socket *);

/* Calls back when the socket has connected, received, sent or ended. While there is no listener,
 * the loop leaves both buffers alone, so another thread may use them. */
void ssh_socket_listen(struct ssh_socket *, void (*on_change)(void *listener), void *listener);
void ssh_socket_ignore(struct ssh_socket *);

/* Takes up to `capacity` received bytes, and returns how many. */
size_t ssh_socket_take(struct ssh_socket *, void *bytes, size_t capacity);
void ssh_socket_flush(struct ssh_socket *);
/* How many bytes have not left yet, flushed or not. */
size_t ssh_socket_backlog(const struct ssh_socket *);

uv_os_sock_t ssh_socket_descriptor(const struct ssh_socket *);
/* Why it ended, as a phrase. */
const char *ssh_socket_end_text(const struct ssh_socket *);
