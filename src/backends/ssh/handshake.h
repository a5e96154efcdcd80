/* The key exchange, with modern algorithms only. */
#pragma once

#include "backends/ssh/session.h"

enum { SSH_FINGERPRINT_BYTES = sizeof "SHA256:" + 44 };

/* A set of host key types has a bit for each. */
enum { SSH_KEY_TYPES = 5, SSH_ALL_KEY_TYPES = (1 << SSH_KEY_TYPES) - 1 };

struct ssh_handshake {
  unsigned offered_types;  /* at least one */
  unsigned preferred_type; /* goes first, if it is offered */

  /* The key that the server showed. */
  unsigned type;
  char fingerprint[SSH_FINGERPRINT_BYTES]; /* as ssh-keygen prints it */
};

/* An ssh_work, whose context is a `struct ssh_handshake`. */
int ssh_handshake(struct ssh_session *, void *handshake);
