/* The session's one channel, as a transport. It runs `/bin/sh -s`, or leads to another server. */
#pragma once

#include "backends/ssh/session.h"
#include "core/async/transport.h"

/* The reason that ends the transport when the connection is sound, but the shell or runner exited.
 */
#define SSH_PROGRAM_ENDED "ssh.program-ended"

/* An ssh_work, whose context is a `LIBSSH2_CHANNEL **` that points to NULL. */
int ssh_channel_open(struct ssh_session *, void *context);

struct ssh_forward {
  const char *host;
  unsigned port;
  LIBSSH2_CHANNEL *channel; /* the result */
};

/* An ssh_work, whose context is a `struct ssh_forward`: has the server connect there. */
int ssh_channel_forward(struct ssh_session *, void *context);

/* Takes the session and its channel. `jump_host` names the server if it forwards, or is NULL. */
struct transport *ssh_channel_transport(struct ssh_session *, LIBSSH2_CHANNEL *,
                                        const char *jump_host);
