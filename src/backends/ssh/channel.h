/* The session's one channel, which runs `/bin/sh -s`, as a transport. */
#pragma once

#include "backends/ssh/session.h"
#include "core/async/transport.h"

/* The reason that ends the transport when the connection is sound, but the shell or runner exited.
 */
#define SSH_PROGRAM_ENDED "ssh.program-ended"

/* An ssh_work, whose context is a `LIBSSH2_CHANNEL **` that points to NULL. */
int ssh_channel_open(struct ssh_session *, void *context);

/* Takes the session and its channel. */
struct transport *ssh_channel_transport(struct ssh_session *, LIBSSH2_CHANNEL *);
