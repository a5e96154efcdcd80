/* One curl handle of a client: what requests and raw connections share. For src/net/ alone. */
#pragma once

#include "net/internal.h"

struct transfer {
  struct http_client *client;
  CURL *easy;
  struct trust_waiter waiter; /* its op is also the one that hears of the end */
  bool started, done;
  CURLcode result;
  char detail[CURL_ERROR_SIZE];
};

/* Takes a reference to the client and applies its route. The caller then adds its own options. */
void transfer_init(struct transfer *, struct http_client *, struct op *, const char *url);
/* For each step of the op: starts it when it can be started, and says whether it has ended. */
bool transfer_advance(struct transfer *);
/* Names the cause of a failed `result`. */
void transfer_explain(const struct transfer *, const char *what, struct error *);
/* Never from inside a curl callback. Harmless when repeated. */
void transfer_fini(struct transfer *);

/* For the client. */
void transfer_on_done(CURL *, CURLcode result);
