/* Keeps a file's contents within reach with no copy: by a reflink, else by an open descriptor, else
 * by a hard link. Only the first survives a write in place, and only the last can be noticed:
 * gzip, xz and bzip2 refuse a file that has a second link, so the result then has `linked`. */
#pragma once

#include "runner/baseline/tree.h"
#include "runner/undo/recording.h"

struct holds {
  handle folder; /* borrowed: for clones and links; it may be NO_HANDLE */
  size_t open_count, clone_count, link_count;

  /* Private. */
  uint32_t last_number;
  bool cannot_clone;
};

/* The ways that may be tried. */
enum { MAY_CLONE = 1, MAY_OPEN = 2, MAY_LINK = 4 };

/* Sets the node's hold, or else its loss. */
void holds_add(struct holds *, struct cursor *, struct node *, unsigned ways);
/* Harmless for any node. */
void holds_release(struct holds *, struct node *);
/* How many more descriptors the runner may hold. */
size_t holds_spare_descriptors(void);

/* Puts what a node's hold has kept into the set, as the change's old contents. With `may_take`, the
 * hold is of no more use afterwards. */
void holds_record(struct holds *, const struct node *, struct recording *, struct change *,
                  bool may_take);
