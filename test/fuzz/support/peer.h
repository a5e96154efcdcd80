/* A stream whose far end is the fuzz target. */
#pragma once

#include "core/async/stream.h"

/* The owner keeps it until it is closed. All zeroes but for peer_init() is one that ignores what is
 * written. */
struct peer {
  struct stream stream;
  void (*on_written)(struct peer *, const char *bytes, size_t length);
  size_t backlog;
  bool is_closed;
};

struct stream *peer_init(struct peer *);
