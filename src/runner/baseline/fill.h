/* Keeps the contents of the files that a baseline has only seen, by the cheapest way for each.
 * A small file is copied, and a large one is held (holds.h). Where that fails, the other way is
 * tried. A protected file is never opened. */
#pragma once

#include "runner/baseline/baseline.h"

struct fill_options {
  bool is_recording; /* without that, small files are copied and nothing is held */
  bool may_unmount;  /* a command might, which an open file would prevent */
  bool may_compact;  /* no command runs that could need the copies meanwhile */
  bool (*should_yield)(void *context);
  /* Frees some of the baselines' budget. Returns false if it cannot. */
  bool (*make_room)(void *context);
  void *context;
};

/* Returns false if it yielded. It can then be called again. */
bool baseline_fill(struct baseline *, const struct fill_options *);
/* Lets go of what takes space on a disk that is at its floor. */
void baseline_mind_floor(struct baseline *);
