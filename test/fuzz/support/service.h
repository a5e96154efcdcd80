/* Runs a real backend against a service that answers from the input, in place of src/net/. No
 * socket is opened.
 *
 * The input is a letter that picks the backend's op, then replies, each ended by "\x1e". A reply is
 * a line such as "429 retry-after: 1" and then the body. Any other is a network failure. */
#pragma once

#include "backends/backend.h"
#include "fuzz/support/fuzz.h"
#include "net/http.h"

struct fuzzed_service {
  const struct backend *backend;
  const char *settings;
  const char *access; /* JSON: what a resume has noted in the sandbox, or NULL */
  const char *id;     /* the sandbox's, or NULL for "id1" */
  bool has_capitals;  /* in its ids */
  bool has_namesakes; /* so a success that shows another, or a deletion, says that it is gone */
  void (*check_request)(const struct http_request *);
  void (*check_error)(const struct error *); /* optional */
};

void service_fuzz(const struct fuzzed_service *, struct input);

bool text_starts_with(const char *text, const char *prefix);
