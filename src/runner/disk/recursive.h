/* Work on an entry and all that is in it. It never follows a link. Each result is 0 or an errno
 * value: ECANCELED once the request is cancelled. */
#pragma once

#include "runner/request.h"
#include "workspace/os/folder.h"

enum { MAX_COPY_DEPTH = 100 };

struct tree_entry {
  handle folder;
  const char *name;
  const char *below; /* where it lies below the top, as "/a/b"; "" for the top itself */
  bool is_folder;
};

struct tree_visitor {
  int (*visit)(void *context, const struct tree_entry *);
  void *context;
};

/* Visits a folder after its entries. One with more than LISTING_MAX_ENTRIES is read again until
 * the visitor has removed enough, or fails. Stops at the first failure, and appends to `culprit`,
 * unless that is NULL, where it was. Without a request it cannot be cancelled. */
int walk_tree(struct request *, handle folder, const char *name, const struct tree_visitor *,
              struct buffer *culprit);
int remove_tree(handle folder, const char *name);
/* For a draft, whose folders may have been made read-only. */
int remove_own_tree(handle folder, const char *name);

/* Copies to a new name, keeping modes, times and, where it can, owners. The copy is on the disk
 * when this returns. ENOTSUP means a special file, and EMLINK too great a depth or too many
 * entries. It stops at the disk's floor. */
int copy_tree(struct request *, handle from_folder, const char *from, handle to_folder,
              const char *to);
