/* From a server's settings to a session that is logged in, and from there on to the next server. */
#pragma once

#include "backends/ssh/server.h"

/* The caller closes `*session`, also after a failure. */
struct op *ssh_open(struct ssh_server *, struct ssh_session **session);

/* Logs in to the server's jump host, and has that connect to the server. The transport owns the
 * jump host's session. An error does not name that host yet. */
struct op *ssh_open_tunnel(struct ssh_server *, struct transport **transport);
