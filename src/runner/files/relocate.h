/* Moves an entry, also to another file system. */
#pragma once

#include "runner/undo/operations.h"

struct relocation {
  struct request *request;
  struct recording *recording;
  const struct place *source, *target; /* the target's parent exists */
  enum rename_mode mode;
};

/* Returns 0, an errno value or PROBLEM_NOT_HELD. If it fails with `*has_arrived` set, the copy is
 * whole and the original could not be removed. */
int relocate(const struct relocation *, bool *has_arrived);
