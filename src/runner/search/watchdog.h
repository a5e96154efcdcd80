#pragma once

#include <stdbool.h>

/* Is asked often by work that takes time. An answer of false interrupts the work. */
struct watchdog {
  bool (*ask)(void *context);
  void *context;
};

static inline bool watchdog_allows(struct watchdog watchdog) {
  return watchdog.ask(watchdog.context);
}
