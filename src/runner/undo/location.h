/* Where a store lies. On the workspace's file system, old files can be moved there whatever their
 * size, so it is the first of these that fits:
 *
 *   1. `undo` in the machine's state folder, if that is on the workspace's file system.
 *   2. `.chatluna-environment-undo-<user>/<scope>`, in the highest folder above the workspace that
 *      is on that file system and can hold it.
 *   3. `undo` in the state folder after all, as when the workspace is a whole disk. Old files are
 *      then copied, and even deleted ones count against the budget.
 *
 * A note in the state folder tells later runners. It is `undo.json`, with the `format`, the
 * `folder`, and `keepUntil`, after which any runner of that user may remove the store. */
#pragma once

#include "workspace/os/folder.h"

struct location {
  char *folder; /* a real path, which need not exist */
  bool is_near; /* on the workspace's file system */
};

/* Leaves nothing behind on the disk. */
struct location location_choose(const char *state_folder, const char *real_root);

/* Checks that the store is the user's alone, and may create it. Returns 0 or an errno value. */
int location_open(const char *folder, bool creates, handle *opened);
/* Removes the store with all that it holds, and its note. */
void location_remove(const char *state_folder, const char *folder);

struct location_note {
  char *folder; /* NULL unless there is a note, and it names a place where that store can be */
  uint64_t keep_until_ms; /* by then all its sets have expired, unless the note is written again */
};

/* Removes the store of an earlier note, if that lies elsewhere. */
void location_write_note(const char *state_folder, const struct location_note *);
/* Visits the state folder of each machine that has a note, this one's included. */
typedef void note_visitor(void *context, const char *state_folder, const struct location_note *);
void location_each_note(const char *state_folder, note_visitor *, void *context);
