/* From a host's name to a TCP connection. */
#pragma once

#include "backends/ssh/tcp.h"

struct ssh_addresses {
  struct addrinfo *all;           /* release it with uv_freeaddrinfo() */
  const struct addrinfo *current; /* the next one to try, or the one that answered */
};

struct op *ssh_resolve(struct driver *, const char *host, unsigned port, struct ssh_addresses *);

/* Tries each address from the current one on. `server` names them all in an error. */
struct op *ssh_dial(struct driver *, const char *server, struct ssh_addresses *,
                    struct transport **transport);
