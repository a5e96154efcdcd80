#pragma once

#include "runner/streams/stream.h"

/* Carries an accepted socket, which does not block, on a new stream. It takes the socket. */
void connection_start(struct stream *listener, int socket);
