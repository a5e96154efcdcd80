/* One client of the proxy's port. Each end sends END when it has no more, so a connection can be
 * half closed, and the stream replies once both have. A cancel resets the client's connection, so
 * that a download which was cut short does not look whole. */
#pragma once

#include "runner/streams/stream.h"

/* Carries an accepted socket, which does not block, on a new stream. It takes the socket. */
void connection_start(struct stream *listener, int socket);
