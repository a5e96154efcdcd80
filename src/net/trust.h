/* Certificate authorities, parsed once and off the loop. Given the PEM text, curl would parse it on
 * the loop for each connection, which takes tens of milliseconds for a browser's bundle. */
#pragma once

#include "core/async/op.h"

struct trust;

/* Copies the text and starts parsing it. */
struct trust *trust_new(struct driver *, const char *pem);
/* No op may be waiting. NULL is ignored. */
void trust_close(struct trust *);

/* An op's place among those that wait. Its owner initialises the node, and may remove it. */
struct trust_waiter {
  struct list in_trust;
  struct op *op;
};

/* True when the parsing is over. Otherwise the waiter's op is woken then. */
bool trust_await(struct trust *, struct trust_waiter *);
/* Makes an OpenSSL SSL_CTX trust these authorities and no others. */
void trust_apply(const struct trust *, void *ssl_context);
