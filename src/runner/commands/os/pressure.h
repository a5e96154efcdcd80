/* How often this sandbox has run into its limits. A count that the system lacks stays zero. */
#pragma once

#include <stdint.h>

struct pressure {
  uint64_t memory_kills, refused_forks;
};

struct process_table {
  uint64_t used, size; /* the size is zero where there is no limit */
};

struct pressure_gauge;

struct pressure_gauge *pressure_gauge_new(void);
void pressure_gauge_free(struct pressure_gauge *);
/* These are safe on any thread, and cost two reads each. */
struct pressure pressure_read(const struct pressure_gauge *);
struct process_table pressure_read_table(const struct pressure_gauge *);
