/* A workspace as it was last seen, with a node for each entry. It does no I/O but in the cursor. */
#pragma once

#include "core/buffer.h"
#include "runner/baseline/os/volume.h"
#include "runner/undo/change.h"

enum {
  TREE_MAX_DEPTH = 256,
  TREE_MAX_NODES = 500 * 1000,
  TREE_MAX_NAME_BYTES = 1024,
};

/* Work that is due on a node or on something below it, so that a walk can skip the rest. */
enum mark {
  MARK_SCAN = 1,     /* the disk may differ */
  MARK_SAVE = 2,     /* the index file differs */
  MARK_UNPACKED = 4, /* a file has no copy in a pack */
};

enum hold_kind { HOLD_NONE, HOLD_OPEN, HOLD_CLONE, HOLD_LINK };

/* How a file's contents are kept. */
struct contents {
  uint64_t digest;       /* 0 if it is not known */
  uint32_t pack, offset; /* `pack` is 0 without a copy */
  uint32_t hold;         /* a descriptor, or the number that names a clone or link */
  uint8_t hold_kind;     /* an enum hold_kind */
  uint8_t loss;          /* an enum loss: why there is neither */
};

struct children {
  struct node **nodes; /* sorted by the bytes of their names */
  uint32_t count, capacity;
  int32_t watch; /* 0 unless the system reports changes to them */
};

struct node {
  struct node *parent; /* a node that has left the tree keeps it */
  struct entry entry;
  union {
    struct contents contents; /* of a file */
    struct children children; /* of a folder */
    char *target;             /* of a link; NULL if it cannot be read */
  };
  uint16_t depth;
  uint8_t marks;
  uint8_t volume;         /* of a folder: an enum volume_kind */
  bool is_racy : 1;       /* seen within a tick of a change, so another may leave the same times */
  bool is_protected : 1;  /* never read or entered */
  bool is_listed : 1;     /* a folder all of whose entries are known */
  bool needs_listing : 1; /* names in the folder have changed */
  bool is_dated : 1;      /* a folder whose names hold for as long as its times stay the same */
  bool is_mount : 1;
  bool is_in_mount : 1; /* on a volume that is mounted inside the workspace */
  bool is_in_step : 1;  /* a folder that the step being recorded has a change for */
  char name[];
};

static inline bool node_is_folder(const struct node *node) {
  return node->entry.type == ENTRY_FOLDER;
}

/* The root has no parent. The new node is not yet among its parent's children. */
struct node *node_new(struct node *parent, const char *name, const struct entry *);
/* With all below it. Returns how many nodes that was. */
size_t node_free(struct node *);
/* Marks the node and those above it. */
void node_mark(struct node *, unsigned marks);
/* Appends the path below the root, in which a slash comes before each name. */
void node_append_path(const struct node *, struct buffer *);

/* NULL if there is none. */
struct node *node_find(const struct node *folder, const char *name);
/* Puts a child, or NULL for none, in the place of the one with that name, which it does not free.
 */
void node_put(struct node *folder, const char *name, struct node *child);

enum walk_verdict { WALK_CLEAR_MARK, WALK_KEEP_MARK, WALK_STOP };
typedef enum walk_verdict node_visitor(void *context, struct node *);

/* Visits the nodes that have the mark, or all of them for 0, and a folder before its children. A
 * folder keeps the mark while a child does. Returns false if the visitor stopped it. */
bool tree_walk(struct node *top, unsigned mark, node_visitor *, void *context);

/* Opens nodes' folders, and keeps the last one of each depth open. Nodes must outlive it. */
struct cursor {
  handle root; /* borrowed */
  struct {
    const struct node *node;
    handle folder;
  } levels[TREE_MAX_DEPTH + 1];
};

/* The folder that a node lies in, which the cursor owns, or NO_HANDLE. */
handle cursor_parent(struct cursor *, const struct node *);
/* Opens a node's file, or else fails with EAGAIN if another has taken its place. */
int cursor_open_file(struct cursor *, const struct node *, handle *opened);
void cursor_fini(struct cursor *);

static inline bool time_is_same(struct file_time a, struct file_time b) {
  return a.seconds == b.seconds && a.nanoseconds == b.nanoseconds;
}

static inline int64_t time_ms(struct file_time time) {
  return (int64_t)((uint64_t)time.seconds * 1000 + (uint64_t)(time.nanoseconds / 1000000));
}

/* Whether it is the same file and has not been written to, as far as its times can tell. The device
 * is left out, because a restart may give it another number. */
static inline bool entry_is_unwritten(const struct entry *now, const struct entry *then) {
  return now->type == then->type && now->number == then->number && now->size == then->size &&
         time_is_same(now->modified, then->modified);
}

static inline bool entry_has_same_metadata(const struct entry *a, const struct entry *b) {
  return a->mode == b->mode && a->owner == b->owner && a->group == b->group &&
         time_is_same(a->modified, b->modified);
}

/* For how long after `now_ms` a change to the entry could leave its times as they are. */
uint64_t entry_racy_ms(const struct entry *, enum volume_kind, uint64_t now_ms);
