/* From the settings to a session with a server whose host key is the expected one. */
#pragma once

#include "backends/backend.h"
#include "backends/ssh/handshake.h"

/* The key that the last connection accepted. All zeroes before the first. */
struct ssh_known_key {
  char fingerprint[SSH_FINGERPRINT_BYTES];
  unsigned type;
};

/* Expects the settings' `hostKey`, else the known key, else any; and updates the known key. The
 * caller closes `*session`, also after a failure. */
struct op *ssh_connect(struct provider *, struct ssh_known_key *, struct ssh_session **session);
