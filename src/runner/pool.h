/* Threads for work that may block. Work never waits for other work: it gets an idle thread or a
 * new one. */
#pragma once

#include <stdbool.h>

#include "core/list.h"

struct work {
  struct list in_queue;
  void (*run)(struct work *);
};

/* Lives until the process exits. */
struct pool *pool_new(void);
/* Fails when no thread is idle and the target's process limit allows no other. */
bool pool_submit(struct pool *, struct work *);
