/* A raw two-way connection along a client's route, TLS included, for a protocol that takes over
 * after an HTTP upgrade. It is a transport, and ends with the reason net.lost. */
#pragma once

#include "core/async/transport.h"
#include "net/client.h"

/* Connects to the URL's host, and on success alone sets `*transport`. It fails as net/http.h says,
 * and has no deadline of its own. */
struct op *connection_open(struct http_client *, const char *url, const char *what,
                           struct transport **transport);
