/* A raw two-way connection along a client's route, TLS included, for a protocol that takes over
 * after an HTTP upgrade. It is a stream, and ends with the reason net.lost. */
#pragma once

#include "core/async/stream.h"
#include "net/client.h"

/* Connects to the URL's host, and on success alone sets `*stream`. It fails as net/http.h says, and
 * has no deadline of its own. */
struct op *connection_open(struct http_client *, const char *url, const char *what,
                           struct stream **stream);
