/* What became of one path: the unit that a change set is made of. */
#pragma once

#include <stddef.h>

#include "workspace/os/folder.h"

/* All zeroes means that nothing is there. */
struct file_state {
  struct entry entry;
  uint64_t digest; /* of a file, from digest_of_file(); 0 if it is not known */
  char *target;    /* of a link, where it is known */
};

/* Why the old contents are not held. The protocol spells these in lower case with hyphens. */
enum loss {
  LOSS_NONE,
  LOSS_TOO_LARGE,   /* for the budget */
  LOSS_DISK_FULL,   /* the disk is at its floor */
  LOSS_OVERWRITTEN, /* in place, and no copy had been made */
  LOSS_NO_BASELINE, /* the command began before the baseline had reached the file */
  LOSS_UNREADABLE,
  LOSS_SPECIAL,  /* a pipe, socket or device */
  LOSS_NO_STORE, /* the store cannot be written */
};
enum { LOSS_COUNT = LOSS_NO_STORE + 1 };

/* Where a set keeps old contents. */
struct held {
  uint64_t file; /* names a file in the set's folder; 0 if nothing is held */
  uint64_t offset;
  bool is_original; /* that file is the old entry itself, and no copy */
  bool is_deleted;  /* holding it only puts off the freeing of its space */
};

/* With `before` absent the entry was added, and with `after` absent it was removed. A file that is
 * on both sides with nothing held and no loss has kept its contents: it has moved, or has another
 * mode, owner or time. Folders, and links with a `target`, need nothing held. */
struct change {
  char *path; /* real and absolute */
  char *from; /* where `before` was if the entry has moved, or else NULL */
  struct file_state before, after;
  struct held held;
  enum loss loss;
};

static inline bool state_exists(const struct file_state *state) {
  return state->entry.type != ENTRY_UNKNOWN;
}

/* Tells apart two versions of a file that have one size and time. It covers all of a file of up to
 * DIGEST_MAX_BYTES, and both ends of a larger one. It is 0 only if the file cannot be read. */
enum { DIGEST_MAX_BYTES = 128 * 1024 };
uint64_t digest_of_file(handle file, uint64_t size);
/* The same for a whole file in memory. */
uint64_t digest_of_bytes(const void *bytes, size_t size);

/* The state of an entry, with its digest or target. Returns 0 or an errno value, and leaves the
 * state absent on failure. Release it with state_fini(). */
int state_read(struct file_state *, handle folder, const char *name);
int state_read_without_digest(struct file_state *, handle folder, const char *name);
void state_fini(struct file_state *);
/* Whether what is there `now` still is what was `recorded`. */
bool state_matches(const struct file_state *now, const struct file_state *recorded);
bool time_equals(struct file_time, struct file_time);

static inline char *change_old_path(const struct change *change) {
  return change->from ? change->from : change->path;
}

enum step_flag {
  STEP_OVERLAPPED = 1, /* another turn or job ran meanwhile */
  STEP_UNFINISHED = 2, /* the baseline was not complete */
  STEP_LINKED = 4,     /* files were held by hard links */
};

enum change_kind {
  CHANGE_NONE, /* at most a folder's time */
  CHANGE_ADDED,
  CHANGE_CHANGED,
  CHANGE_MOVED,
  CHANGE_REMOVED,
};

enum change_kind change_kind(const struct change *);
const char *change_kind_name(enum change_kind);
const char *loss_name(enum loss);
