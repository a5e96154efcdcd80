/* A transport whose far end is the fuzz target. */
#pragma once

#include "core/async/transport.h"

/* The owner keeps it until it is closed. All zeroes but for peer_init() is one that ignores what is
 * written. */
struct peer {
  struct transport transport;
  void (*on_written)(struct peer *, const char *bytes, size_t length);
  size_t backlog;
  bool is_closed;
};

struct transport *peer_init(struct peer *);
