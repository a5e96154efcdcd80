/* The inside of a client, for src/net/ alone. */
#pragma once

/* The compiler checks each option's type, through macros that clang-tidy counts as our code. */
#ifdef __clang_analyzer__
#define CURL_DISABLE_TYPECHECK
#endif

#include <curl/curl.h>

#include "net/bridge.h"
#include "net/client.h"
#include "net/trust.h"

struct http_client {
  struct driver *driver;
  struct http_route route;       /* owns its strings */
  struct trust *trust;           /* NULL without authorities */
  struct curl_slist *connect_to; /* in place of the route's */
  struct bridges bridges;
  CURLM *multi;
  uv_timer_t timer;
  struct list watches;
  unsigned references;
};

struct http_client *http_client_retain(struct http_client *);
/* Made on first use. NULL while the process has no descriptor to spare for it. */
CURLM *http_client_multi(struct http_client *);
