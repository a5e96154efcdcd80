#pragma once

#include <stdbool.h>

/* Is asked often by work that takes time. An answer of false interrupts the work. */
struct patience {
  bool (*ask)(void *context);
  void *context;
};

static inline bool patience_lasts(struct patience patience) {
  return patience.ask(patience.context);
}
