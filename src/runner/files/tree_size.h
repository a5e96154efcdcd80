/* Counts what is in a folder, within a bound and without following a link. */
#pragma once

#include "runner/request.h"
#include "workspace/walk.h"

struct tree_size {
  uint64_t files, folders, bytes; /* all that is no folder counts as a file */
  uint64_t digest;                /* differs once an entry that was counted has changed */
  bool is_partial;                /* past the bound, or not all of it could be read */
  bool holds_protected;
};

/* A cancel ends it early. */
struct tree_size tree_measure(struct request *, const struct boundary *, const struct place *);
