/* The sets of a store with their sizes, and the choice of those that must go. */
#pragma once

#include "runner/undo/set.h"

struct inventory_item {
  char *name;
  uint64_t time_us;
  struct set_size size;
};

/* All zeroes is an empty one. */
struct inventory {
  struct inventory_item *items; /* oldest first */
  size_t count;
};

/* Measures only the sets that are newer than `known` says. */
struct inventory inventory_read(handle sets, const struct inventory *known);
struct inventory inventory_copy(const struct inventory *);
void inventory_fini(struct inventory *);

/* NULL for an unknown name. */
struct inventory_item *inventory_find(const struct inventory *, const char *name);
/* Removes the set from the disk and then from the inventory. Returns 0 or an errno value. */
int inventory_evict(struct inventory *, handle sets, size_t index);

struct limits {
  uint64_t max_bytes, max_age_ms;
  uint64_t reserved_bytes; /* the part of `max_bytes` that baselines have */
};

/* What counts against the budget. Deleted files do not, for a day. */
uint64_t inventory_counted_bytes(const struct inventory *);
uint64_t inventory_total_bytes(const struct inventory *);
/* Evicts the sets that are too old, and then the oldest until the rest fit. */
void inventory_trim(struct inventory *, handle sets, struct limits);
