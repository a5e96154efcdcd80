/* Turns a scan's differences into changes: what only looks different, what has moved, and the rest.
 */
#pragma once

#include "runner/baseline/holds.h"
#include "runner/baseline/packs.h"
#include "runner/baseline/scan.h"

struct comparison {
  const char *root; /* the workspace's real path */
  struct cursor *cursor;
  struct packs *packs;
  struct holds *holds;
  struct differences differences;
};

/* Hands the contents of each old node on to the new one that still has them. */
void compare_match(struct comparison *);

/* Which changes belong to a recording. */
struct attribution {
  const cJSON *excluded; /* real paths that a file tool is changing, with what leads to them */
  uint64_t until_ms;     /* what was written later is someone else's */
  bool is_last;          /* no other recording needs the old contents */
};

/* After compare_match(). Returns whether it found a change. */
bool compare_record(struct comparison *, struct recording *, const struct attribution *);
