/* libcurl speaks only to sockets. For a named pipe it gets one end of a socket pair, and a bridge
 * copies bytes between the other end and the pipe, until either closes. */
#pragma once

#include "core/async/op.h"

struct bridges {
  struct driver *driver;
  struct list open;
  int connect_status; /* libuv's, for the last attempt: curl sees only that its socket closed */
};

void bridges_init(struct bridges *, struct driver *);
/* On success the caller owns `*socket`, which can be written at once. */
bool bridges_open(struct bridges *, const char *pipe_name, uv_os_sock_t *socket);
void bridges_close(struct bridges *);
