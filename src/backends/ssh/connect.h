/* From the settings to a session with a server whose host key is the expected one. */
#pragma once

#include "backends/ssh/server.h"

/* Expects the settings' `hostKey`, else the key that the server last showed, else any. The caller
 * closes `*session`, also after a failure. */
struct op *ssh_connect(struct ssh_server *, struct ssh_session **session);
