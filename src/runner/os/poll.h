/* Waiting on many handles with one thread. */
#pragma once

#include <stddef.h>

#include "workspace/os/folder.h"

enum { WAIT_READ = 1, WAIT_WRITE = 2 };

/* On Windows the handle is one that can be signalled, such as an event, and `events` is unused. */
struct waited {
  handle handle;
  unsigned events;
  bool is_ready; /* also after a hang-up or an error */
};

/* Returns when a handle is ready or the time has passed, and perhaps earlier. No handle may be
 * there twice. Windows notices those past the 64th a few milliseconds late. */
void poll_handles(struct waited *waits, size_t count, uint64_t timeout_ms);

/* How one thread ends another's poll: `readable` is ready from a set until the next reset. */
struct waker {
  handle readable, writable;
};

bool waker_init(struct waker *);
/* Never blocks. */
void waker_set(struct waker *);
void waker_reset(struct waker *);
