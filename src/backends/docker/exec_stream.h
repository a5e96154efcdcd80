/* The transport to a runner: a connection that the engine has handed over to an exec. */
#pragma once

#include "core/async/op.h"
#include "core/async/transport.h"

/* Takes the connection, which has nothing on it yet, and sends `request`. Succeeds, and sets
 * `*transport`, once the runner has greeted: an exec that cannot start is known only by its output.
 * That failure has the reason RUNNER_FAILED. */
struct op *exec_stream_open(struct driver *, struct transport *connection, struct buffer *request,
                            struct transport **transport);

#define RUNNER_FAILED "docker.runner-failed"
