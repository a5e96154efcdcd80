/* The folder that holds a machine's change sets, and its budget. All threads share it, and so may
 * another runner. It has `sets/<id>@<conversation>` (set.h), whose changes are in a journal
 * (journal.h), and `baseline/` (baseline/baseline.h).
 *
 * The oldest sets give way to a write that needs the room, and within about a second when something
 * else takes the disk to its floor. On Linux that floor does not reflect a user's quota. No set is
 * synced, so a power cut can lose the latest ones. Only a runner removes sets: those of a machine
 * that is never used again stay until another runner of the account finds them expired. */
#pragma once

#include "core/buffer.h"
#include "core/json.h"
#include "runner/undo/inventory.h"

struct undo_store;
struct workspace;

/* `settings` are the parameters of `hello`. It picks the folder, and has the workspace protect it.
 * It never fails: without a usable folder, nothing can be held. */
struct undo_store *undo_store_new(struct workspace *, const cJSON *settings);
/* Begins to apply the limits in the background. */
void undo_store_start(struct undo_store *);
/* Ends that. If it returns false, a thread is stuck on the disk and nothing may be freed. */
bool undo_store_stop(struct undo_store *);
void undo_store_free(struct undo_store *);
/* Adds `undoProblem` to the target's facts, unless all is covered. */
void undo_store_describe(const struct undo_store *, cJSON *facts);

bool undo_store_is_enabled(const struct undo_store *);
/* The real path, which need not exist yet. It lies in the workspace only if that is the whole disk.
 */
const char *undo_store_folder(const struct undo_store *);
/* Whether entries of the workspace can be linked or moved there. */
bool undo_store_is_near(const struct undo_store *);
/* Makes the folder where it is missing. Returns 0 or an errno value. A baseline keeps its files
 * below the entry "baseline", which the store leaves alone until the machine is deleted. */
int undo_store_open(struct undo_store *, handle *opened);

/* Counts a baseline's bytes, for which the oldest sets make room. Fails, and counts nothing, if
 * baselines would take more than half of the budget. Write them with floor_write(). */
bool undo_store_reserve(struct undo_store *, uint64_t bytes);
void undo_store_unreserve(struct undo_store *, uint64_t bytes);

/* Drops sets for as long as the store's disk is at its floor. */
void undo_store_make_room(struct undo_store *);
/* Whether it still is, and baselines have yet to let go of their copies. */
bool undo_store_owes_room(struct undo_store *);

struct undo_observer {
  /* The disk is at its floor and no set is left to drop, or everything is being released. It comes
   * on any thread, also from inside the observer's own floor_write(), so it must wait for no lock.
   */
  void (*on_give_way)(void *context);
  void *context;
};

/* For `hello`, before undo_store_start(). */
void undo_store_observe(struct undo_store *, struct undo_observer);

/* The folder of all sets. Returns 0 or an errno value. */
int undo_store_open_sets(struct undo_store *, bool creates, handle *opened);
/* How many more bytes that are not of deleted files the budget lets this set hold. */
uint64_t undo_store_room(struct undo_store *, const struct set *);
/* Takes them from that room, if they fit. Older sets make way in the background. */
bool undo_store_admit(struct undo_store *, const struct set *, uint64_t bytes);
/* Gives back what was admitted and then not held. */
void undo_store_refund(struct undo_store *, const struct set *, uint64_t bytes);
/* Tells the store that a set has grown by these bytes, its journal included. */
void undo_store_count(struct undo_store *, uint64_t bytes);

/* Keeps lines in memory for a journal that does not exist yet, as long as its turn is recent. */
void undo_store_defer_lines(struct undo_store *, const char *name, struct buffer *lines);
void undo_store_take_lines(struct undo_store *, const char *name, struct buffer *lines);
/* Writes to the set's journal. Calls take turns, since not every file system appends atomically. */
int undo_store_append(struct undo_store *, const struct set *, const struct buffer *lines);

/* Tells it that a set has shrunk. */
void undo_store_forget_size(struct undo_store *, const char *name);

/* The sets that are left once the limits have been applied. Release it with inventory_fini(). */
struct inventory undo_store_list(struct undo_store *);
/* Removes the whole folder, baselines included. */
void undo_store_discard(struct undo_store *);
