/* The folder that holds a machine's change sets, and its budget. All threads share it, and so may
 * another runner. docs/storage.md has its format. */
#pragma once

#include "core/json.h"
#include "runner/undo/change.h"

struct undo_store;
struct workspace;

/* `settings` are the parameters of `hello`. It picks the folder, and has the workspace protect it.
 * It never fails: without a usable folder, nothing can be held. */
struct undo_store *undo_store_new(struct workspace *, const cJSON *settings);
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

struct undo_observer {
  /* The disk is at its floor and no set is left to drop, or everything is being released. It comes
   * on any thread, also from inside the observer's own floor_write(), so it must wait for no lock.
   */
  void (*on_give_way)(void *context);
  /* A recorded file method or an undo has just put this state at the path. */
  void (*on_change)(void *context, const char *path, const char *from, const struct file_state *);
  void *context;
};

/* For `hello`, before any other thread uses the store. */
void undo_store_observe(struct undo_store *, struct undo_observer);
