/* One workspace's baseline: its tree, the contents that are kept for it, and its folder in the
 * store. It works without that folder too, and then only holds files open. One thread uses it at a
 * time, and the lock in the folder keeps out another runner.
 *
 * The folder is `baseline/<conversation>`, or `baseline/@all` for a shared workspace. Its files can
 * all be made again, so none is synced, and one that is damaged or of another format is discarded.
 *
 *   index           the tree (index.h)
 *   pack-<number>   copies of files (packs.h)
 *   held/           reflinks and hard links (holds.h), which the next runner removes
 *   recordings      JSON: `format`, the open `activities`, and the `indexBytes` that they need
 *   lock            locked while a runner records there */
#pragma once

#include "runner/baseline/compare.h"
#include "runner/baseline/index.h"

struct baseline {
  struct undo_store *store;
  char *path;               /* of its folder */
  struct boundary boundary; /* the caller fills it in before loading; unloading clears it */
  struct scanner scanner;   /* its `root` is NULL unless the baseline is loaded */
  struct holds holds;
  uint64_t reserved_bytes; /* of the store's budget */

  struct packs packs;

  /* For baseline.c and fill.c. */
  struct index index;
  handle folder;
  struct lockfile *lock;
  char *token; /* the path of a file that goes when another runner uses the folder */
  uint64_t full_scan_due_ms, noted_index_bytes;
};

/* Takes the path. It does no I/O. */
void baseline_init(struct baseline *, struct undo_store *, char *path, const atomic_bool *stop);
void baseline_fini(struct baseline *);

/* Reserves what an earlier runner put in the folder, if the budget allows, and says when that was.
 */
bool baseline_measure(struct baseline *, uint64_t *used_ms);
/* Whether another runner has recordings open there, or has left holds behind. */
bool baseline_has_leftovers(const struct baseline *);

/* Locks the folder and loads the tree, as far as that is still to do. While something
 * `is_recording`, the tree stays as it is. Returns false if another runner has the folder. If notes
 * were left there and the tree is as they need it, `*notes` is theirs, with their time in `seenAt`.
 */
bool baseline_acquire(struct baseline *, bool is_recording, cJSON **notes);
/* Saves the tree, and beside it notes that hold the array of what is being recorded. */
void baseline_save(struct baseline *, const cJSON *activities, bool have_activities_changed);
/* Sets the time of the notes. */
void baseline_touch_notes(struct baseline *);
/* Lets another runner have the folder. */
void baseline_unlock(struct baseline *);

/* The workspace, or NO_HANDLE. `*is_gone` tells its removal from other failures; it may be NULL. */
handle baseline_open_root(const struct baseline *, bool *is_gone);

/* It must not keep the comparison. */
typedef void comparison_reader(void *context, struct comparison *);
/* Brings the tree up to date: all of it, or only `path` below the root. */
void baseline_update(struct baseline *, const char *path, comparison_reader *, void *context);

/* Closes descriptors and removes links, and perhaps clones. The files then have that loss. */
void baseline_release_holds(struct baseline *, bool also_clones, enum loss);
/* Frees all that it can of the disk, and keeps the tree. */
void baseline_shed(struct baseline *);
/* Frees its memory, watches and clones. The folder stays. */
void baseline_unload(struct baseline *);
/* Also removes the folder, unless another runner has it. */
void baseline_remove(struct baseline *);

/* Makes the reservation cover the index, the packs and `extra` bytes more. */
bool baseline_reserve(struct baseline *, uint64_t extra);
