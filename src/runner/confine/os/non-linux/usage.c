/* Only read-only commands are measured, and these systems have none. */
#include "runner/confine/os/usage.h"

#include <stdlib.h>

struct usage usage_measure(void) {
  abort();
}

bool usage_limit_each(uint64_t memory_bytes, uint64_t file_bytes, uint64_t threads) {
  (void)memory_bytes, (void)file_bytes, (void)threads;
  abort();
}
