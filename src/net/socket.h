/* A plain TCP connection along a client's route, which its owner reads and writes when it has room,
 * and the look-up that comes before it. Unlike a transport, it can be half closed. */
#pragma once

#include "core/buffer.h"
#include "net/address.h"
#include "net/client.h"

enum { MAX_FOUND_ADDRESSES = 16 };

struct found_addresses {
  size_t count;
  struct address items[MAX_FOUND_ADDRESSES];
};

/* Fills `found`, or fails. The client must have no proxy. It uses libcurl's threads, so a slow name
 * server cannot hold up Node's pool. It has no deadline of its own. */
struct op *socket_resolve(struct http_client *, const char *name, struct found_addresses *found);

struct socket;

/* Connects to this very address, by a tunnel if the route has a proxy, and on success alone sets
 * `*socket`. It fails as net/http.h says, and has no deadline of its own. */
struct op *socket_connect(struct http_client *, const struct address *, unsigned port,
                          struct socket **socket);

enum socket_result { SOCKET_MOVED, SOCKET_BLOCKED, SOCKET_ENDED, SOCKET_BROKEN };

/* Appends at most `limit` bytes. */
enum socket_result socket_read(struct socket *, struct buffer *, size_t limit);
/* After SOCKET_BLOCKED, the next write must begin with the same bytes. */
enum socket_result socket_write(struct socket *, const char *bytes, size_t length, size_t *written);
/* Sends the end of the output. The peer may go on sending. */
void socket_end(struct socket *);
/* Wakes the op while the socket is ready for any of these: UV_READABLE, UV_WRITABLE or none. */
void socket_watch(struct socket *, struct op *, int events);
/* NULL is ignored. */
void socket_close(struct socket *);
