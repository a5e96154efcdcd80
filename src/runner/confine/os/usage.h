/* What a supervisor's command uses, as far as the system tells. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct usage {
  uint64_t threads;
  uint64_t memory_bytes;  /* what no file on a disk backs */
  uint64_t unnamed_bytes; /* in files that are open, and have been removed */
};

/* Of all that descends from this process. */
struct usage usage_measure(void);

/* Limits each process from this one on, and turns off core dumps. Safe after vfork(). On failure,
 * errno is set. */
bool usage_limit_each(uint64_t memory_bytes, uint64_t file_bytes, uint64_t threads);
