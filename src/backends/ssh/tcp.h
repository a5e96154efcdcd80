/* A TCP connection as a transport. */
#pragma once

#include "core/async/op.h"
#include "core/async/transport.h"

#define SSH_CLOSED_TEXT "the server closed the connection"

/* Starts to connect. `on_connect` gets a libuv status once, perhaps at once, unless the transport
 * is closed first. Write only after it has succeeded. */
struct transport *ssh_tcp_open(struct driver *, const struct sockaddr *,
                               void (*on_connect)(void *owner, int status), void *owner);
