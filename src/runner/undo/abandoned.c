#include "runner/undo/abandoned.h"

#include <errno.h>
#include <string.h>

#include "runner/disk/os/file.h"
#include "runner/disk/recursive.h"
#include "runner/os/system.h"
#include "runner/undo/inventory.h"
#include "runner/undo/location.h"
#include "runner/undo/os/shared_file.h"

/* Its time is when a runner last began to use the store. */
static const char LOCK[] = "lock";

static handle lock_store(handle store, enum lock_kind kind) {
  handle lock;
  if (!shared_file_open(store, LOCK, true, &lock) && shared_file_try_lock(lock, kind))
    handle_close(&lock);
  return lock;
}

handle store_claim(handle store) {
  handle lock = lock_store(store, LOCK_SHARED);
  file_set_modified(store, LOCK, (struct file_time){(int64_t)(clock_wall_ms() / 1000), 0});
  return lock;
}

void store_remove_if_empty(handle *store, const char *state_folder, const char *folder) {
  int problem = folder_remove(*store, STORE_SETS);
  if (!problem || problem == ENOENT) {
    (void)remove_tree(*store, STORE_BASELINE);
    (void)file_remove(*store, LOCK);
  }
  handle_close(store);
  location_remove_if_empty(state_folder, folder);
}

static void expire_sets(handle store, uint64_t max_age_ms) {
  handle sets;
  if (folder_open(store, STORE_SETS, &sets)) return;
  struct inventory inventory = inventory_read(sets, &(struct inventory){0});
  inventory_trim(&inventory, sets,
                 (struct limits){.max_bytes = UINT64_MAX, .max_age_ms = max_age_ms});
  inventory_fini(&inventory);
  handle_close(&sets);
}

static void expire(void *own_folder, const char *state_folder, const struct location_note *note) {
  handle store;
  if (strcmp(note->folder, own_folder) == 0 || location_open(note->folder, false, &store)) return;
  handle lock = lock_store(store, LOCK_EXCLUSIVE);
  struct entry last_use;
  if (lock != NO_HANDLE && !handle_stat(lock, &last_use)) {
    expire_sets(store, note->max_age_ms);
    uint64_t used_ms = (uint64_t)last_use.modified.seconds * 1000, now_ms = clock_wall_ms();
    if (now_ms > used_ms && now_ms - used_ms > note->max_age_ms)
      store_remove_if_empty(&store, state_folder, note->folder);
  }
  shared_file_close(&lock);
  handle_close(&store);
}

void abandoned_stores_expire(const char *state_folder, const char *own_folder) {
  location_each_note(state_folder, expire, (void *)own_folder);
}
