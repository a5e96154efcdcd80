/* The tree on the disk, so that a restart copies nothing again and can finish a recording. It is a
 * log of nodes, which is rewritten when it has doubled. The file is a row of batches, each
 * after its length and checksum. The first starts with the format and the workspace's path. Each
 * record sets or removes one path; put_node() in index.c gives its fields. */
#pragma once

#include "runner/baseline/tree.h"

#define INDEX_NAME "index"

struct index {
  handle folder;    /* borrowed; with NO_HANDLE nothing is saved */
  const char *root; /* borrowed: the workspace's real path */
  uint64_t bytes;   /* that are sound */

  /* Private. */
  handle file; /* NO_HANDLE until the first rewrite, and after a failure */
  uint64_t rewritten_bytes;
  struct buffer batch, last_path, path;
};

void index_init(struct index *, handle folder, const char *root);
void index_fini(struct index *);

/* Builds the tree below an empty root from as much of the file as is sound, and trusts none of it.
 * Returns the number of nodes, with the root. */
size_t index_load(struct index *, struct node *root, size_t max_nodes);

/* Notes that the node's path is empty now. */
void index_forget(struct index *, const struct node *);
/* Writes the nodes that have MARK_SAVE. If it cannot, it removes the file and returns false. */
bool index_save(struct index *, struct node *root, size_t node_count);
void index_remove(struct index *);

/* The size up to which it may grow before it is rewritten. */
uint64_t index_allowance(const struct index *, size_t node_count);
