/* A libssh2 session over a transport, and the way to run its costly calls off the loop. */
#pragma once

#include "backends/ssh/socket.h"

#include <libssh2.h>

struct ssh_session {
  LIBSSH2_SESSION *library; /* made by the first ssh_session_run() */
  struct ssh_socket *socket;
  int status;         /* what the last call returned */
  void *work_context; /* that call's context, for libssh2's callbacks */

  /* Private. */
  long blocks; /* how many libssh2 holds */
  bool closing;
  char disconnect_message[128];
};

/* Takes the transport. */
struct ssh_session *ssh_session_new(struct driver *, struct transport *);
/* Frees it and its channels without waiting for the server. No call may run. NULL is ignored. */
void ssh_session_close(struct ssh_session *);

/* Runs on a pool thread, and returns a libssh2 status. It computes, but never waits. */
typedef int ssh_work(struct ssh_session *, void *context);

/* Repeats the call as bytes arrive, until it leaves something other than EAGAIN in `status`. The op
 * fails only if the connection is lost, with this reason and "<what>: <cause>". What a failed call
 * wanted to send stays unsent. */
struct op *ssh_session_run(struct ssh_session *, ssh_work *, void *context, const char *reason,
                           const char *what);

/* For libssh2's callbacks: the session behind their `abstract`. */
struct ssh_session *ssh_session_from(void **abstract);

/* Whether the server has disconnected with a message. */
bool ssh_session_was_disconnected(const struct ssh_session *);
/* Whether libssh2 holds too many packets. Ask only after reading all that a channel has. */
bool ssh_session_is_flooded(const struct ssh_session *);
/* Why the last call into libssh2 failed, as a phrase. */
const char *ssh_session_failure(const struct ssh_session *);
