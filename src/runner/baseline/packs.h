/* Copies of small files, end to end in a few large ones. A pack only grows, and is removed whole.
 * None is synced: a copy is checked against its digest when it is used. */
#pragma once

#include "runner/baseline/tree.h"

struct pack {
  uint32_t id;
  uint64_t bytes, live_bytes;
};

struct packs {
  handle folder;  /* borrowed */
  uint64_t bytes; /* of them all */

  /* Private. */
  struct pack *items; /* sorted by id */
  size_t count;
  uint32_t last_id, reading_id;
  handle writing, reading; /* the first is the last pack, or NO_HANDLE */
  bool cannot_clone;
  char *chunk; /* a deep tree needs the stack */
};

/* Finds the packs in the folder, which may be NO_HANDLE, and the nodes whose copies they hold. */
void packs_init(struct packs *, handle folder, struct node *root);
void packs_fini(struct packs *);
bool packs_own(const char *name);

/* Copies a node's open file. Returns 0 or an errno value: EAGAIN if the file has changed. */
int packs_add(struct packs *, struct node *, handle file);
/* For a node that has left the tree. */
void packs_release(struct packs *, struct node *);

/* The pack with the node's copy, open until the next call, or NO_HANDLE. */
handle packs_open(struct packs *, const struct node *);
/* Whether the open file has the same bytes as the node's copy, whose pack is open too. */
bool packs_match(struct packs *, const struct node *, handle pack, handle file);

/* These remove packs, and mark the nodes that lose their copies. Those can be copied again from the
 * workspace, so compacting never needs room for a second copy. */
void packs_remove_sparse(struct packs *, struct node *root);
void packs_shrink(struct packs *, struct node *root, uint64_t max_bytes);
