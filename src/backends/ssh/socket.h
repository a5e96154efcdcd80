/* What libssh2 has for a socket: two buffers over any transport, be it TCP or a jump host's
 * channel. So its sends never block halfway through a packet, and its calls can run on any thread.
 */
#pragma once

#include "core/async/op.h"
#include "core/async/transport.h"

#define SSH_FLOODED_TEXT "the server sent too much that was not asked for"

struct ssh_socket {
  struct driver *driver;
  struct buffer outbound; /* leaves with the next ssh_socket_flush() */
  struct error end;       /* set once the connection has failed or ended; its message is a phrase */

  /* Private. */
  struct transport *transport;
  struct transport_reader reader;
  struct buffer inbound;
  size_t inbound_taken;
  const char *lent; /* the transport's own bytes, which follow `inbound` during a callback */
  size_t lent_length;
  struct buffer held; /* what came while there was no listener */
  void (*on_change)(void *listener);
  void *listener;
};

/* Takes the transport. */
struct ssh_socket *ssh_socket_new(struct driver *, struct transport *);
/* Drops what has not left yet. */
void ssh_socket_close(struct ssh_socket *);

/* Calls back when the socket has received, sent or ended. Bytes that are taken inside the callback
 * are spared a copy. Returns whether any came while there was no listener. During that time the
 * loop leaves both buffers alone, so another thread may use them. */
bool ssh_socket_listen(struct ssh_socket *, void (*on_change)(void *listener), void *listener);
void ssh_socket_ignore(struct ssh_socket *);

/* Takes up to `capacity` received bytes, and returns how many. */
size_t ssh_socket_take(struct ssh_socket *, void *bytes, size_t capacity);
/* `outbound` may keep its storage. There is no callback for bytes that leave at once. */
void ssh_socket_flush(struct ssh_socket *);
/* How many bytes have not left this host yet, flushed or not. */
size_t ssh_socket_backlog(const struct ssh_socket *);
