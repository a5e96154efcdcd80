/* Brings a tree up to date with the disk, and lists what differed. */
#pragma once

#include <stdatomic.h>

#include "runner/baseline/tree.h"
#include "workspace/boundary.h"

/* One path. Either node may be NULL. Their contents may yet turn out to be the same. */
struct difference {
  struct node *before; /* has left the tree, and has no children */
  struct node *after;
  /* It only came into view or went out of it, as when a disk is mounted. */
  bool is_apparent;

  /* For compare.h. */
  bool keeps_contents; /* `before` lives on, here or elsewhere */
  bool is_overwritten; /* `after` was moved here, and also written to in place */
  struct node *source; /* the old node that `after` is, which may be `before` */
};

struct differences {
  struct difference *items;
  size_t count, capacity;
};

struct scanner {
  const struct boundary *boundary;
  const char *store;       /* a real path that is never entered */
  const atomic_bool *stop; /* ends a scan early */
  struct node *root;
  size_t node_count, max_nodes;
  bool is_truncated; /* there are too many entries, or some lie too deep */

  /* Private. */
  struct watcher *watcher;
  bool has_scanned, has_tried_watcher;
};

/* Both add to the differences. `root` is the open workspace, or NO_HANDLE if that has gone. */

/* Unless `is_full`, it skips what the system would have reported a change to. Returns false if a
 * file with several names has changed, whose other names only a full scan is sure to find. */
bool scan_tree(struct scanner *, handle root, bool is_full, struct differences *);
/* Only that path below the root, with all that is in it. */
void scan_path(struct scanner *, handle root, const char *path, struct differences *);

/* Frees the tree and its watches. */
void scanner_clear(struct scanner *);
