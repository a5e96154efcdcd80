/* A recording only adds to counters here. One background thread reads the disk and removes sets, so
 * that a file method does not wait for that, unless the disk is at its floor. */
#include "runner/undo/store.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "runner/disk/disk.h"
#include "runner/disk/floor.h"
#include "runner/disk/os/file.h"
#include "runner/os/system.h"
#include "runner/os/thread.h"
#include "runner/undo/location.h"
#include "workspace/path.h"
#include "workspace/workspace.h"

enum {
  DEFAULT_MAX_AGE_MS = 7 * 24 * 60 * 60 * 1000,
  FLOOR_POLL_MS = 1000,
  TRIM_INTERVAL_MS = 60 * 1000,
  NOTE_INTERVAL_MS = 60 * 60 * 1000,
  STOP_WAIT_MS = 1000,
  RECENT_SETS = 32,
  MAX_DEFERRED_BYTES = 64 * 1024,
};
#define DEFAULT_MAX_BYTES (UINT64_C(2) << 30)

static const char SETS[] = "sets";

struct recent_set {
  char *name;
  bool is_measured;
  uint64_t kept_bytes;
  struct buffer deferred_lines;
};

struct undo_store {
  char *state_folder;
  struct location location;
  bool is_enabled, has_notes;
  struct undo_observer observer;

  struct mutex *append_lock;

  struct mutex *inventory_lock; /* held while the disk is read and sets are removed */
  struct inventory inventory;

  struct mutex *lock; /* guards the rest, and is taken second */
  struct condition *changed;
  struct limits limits;
  uint64_t counted_bytes; /* as of the last trim, and all that came since */
  struct recent_set recent[RECENT_SETS];
  size_t next_recent;
  uint64_t note_due_ms;
  bool has_sets, needs_trim, has_thread, is_stopping;
};

static void recent_set_fini(struct recent_set *recent) {
  buffer_fini(&recent->deferred_lines);
  free(recent->name);
}

static int open_existing_sets(const struct undo_store *store, handle *opened) {
  handle folder;
  *opened = NO_HANDLE;
  int problem = location_open(store->location.folder, false, &folder);
  if (!problem) problem = folder_open(folder, SETS, opened);
  handle_close(&folder);
  return problem;
}

/* Takes the inventory's lock, and gives the folder of sets or NO_HANDLE. */
static handle begin_inventory(struct undo_store *store) {
  mutex_lock(store->inventory_lock);
  mutex_lock(store->lock);
  store->counted_bytes = 0;
  store->has_sets = false;
  mutex_unlock(store->lock);
  handle sets;
  struct inventory known = store->inventory;
  store->inventory =
      open_existing_sets(store, &sets) ? (struct inventory){0} : inventory_read(sets, &known);
  inventory_fini(&known);
  return sets;
}

static void end_inventory(struct undo_store *store, handle *sets) {
  handle_close(sets);
  mutex_lock(store->lock);
  store->counted_bytes += inventory_counted_bytes(&store->inventory);
  store->has_sets |= store->inventory.count > 0;
  condition_broadcast(store->changed);
  mutex_unlock(store->lock);
  mutex_unlock(store->inventory_lock);
}

static struct limits current_limits(struct undo_store *store) {
  mutex_lock(store->lock);
  struct limits limits = store->limits;
  mutex_unlock(store->lock);
  return limits;
}

struct inventory undo_store_list(struct undo_store *store) {
  handle sets = begin_inventory(store);
  inventory_trim(&store->inventory, sets, current_limits(store));
  struct inventory copy = inventory_copy(&store->inventory);
  end_inventory(store, &sets);
  return copy;
}

static void ask_baselines_to_give_way(const struct undo_store *store) {
  if (store->observer.on_give_way) store->observer.on_give_way(store->observer.context);
}

/* Some disks report freed space late, so it also stops when as much has gone as was lacking. */
static bool evict_for(struct inventory *inventory, handle sets, struct claim claim) {
  struct shortfall lacking = floor_shortfall(sets, claim), now = lacking;
  uint64_t freed = 0;
  for (size_t i = 0; now.entries > 0 || (now.bytes > 0 && freed < lacking.bytes);) {
    if (i == inventory->count) return false;
    uint64_t bytes = set_total_bytes(inventory->items[i].size);
    if (inventory_evict(inventory, sets, i))
      i++;
    else
      freed += bytes;
    now = floor_shortfall(sets, claim);
  }
  return true;
}

static void give_way(struct undo_store *store, handle on_disk, struct claim claim) {
  handle sets = begin_inventory(store);
  uint64_t held = inventory_total_bytes(&store->inventory) + current_limits(store).reserved_bytes;
  /* Nothing is given up for a write that would not fit even so. */
  bool helps = floor_is_reached(on_disk) || floor_shortfall(on_disk, claim).bytes <= held;
  bool is_enough = !helps || (sets != NO_HANDLE && evict_for(&store->inventory, sets, claim));
  end_inventory(store, &sets);
  if (!is_enough) ask_baselines_to_give_way(store);
}

static void on_shortage(void *context, handle on_disk, struct claim claim) {
  struct undo_store *store = context;
  handle folder;
  struct entry own, other;
  if (!location_open(store->location.folder, false, &folder) && !handle_stat(folder, &own) &&
      !handle_stat(on_disk, &other) && own.device == other.device)
    give_way(store, folder, claim);
  handle_close(&folder);
}

void undo_store_make_room(struct undo_store *store) {
  handle folder;
  if (location_open(store->location.folder, false, &folder)) return;
  if (floor_is_reached(folder)) give_way(store, folder, (struct claim){0});
  handle_close(&folder);
}

bool undo_store_owes_room(struct undo_store *store) {
  handle folder;
  if (current_limits(store).reserved_bytes == 0 ||
      location_open(store->location.folder, false, &folder))
    return false;
  bool owes = floor_is_reached(folder);
  handle_close(&folder);
  return owes;
}

/* Needs the lock. Returns false when the thread must end. */
static bool wait_for_work(struct undo_store *store) {
  uint64_t due_ms = clock_now_ms() + FLOOR_POLL_MS;
  while (!store->is_stopping && !store->needs_trim) {
    uint64_t now_ms = clock_now_ms();
    if (!store->has_sets && store->limits.reserved_bytes == 0)
      condition_wait(store->changed, store->lock);
    else if (now_ms >= due_ms || !condition_wait_for(store->changed, store->lock, due_ms - now_ms))
      break;
  }
  return !store->is_stopping;
}

/* Needs the lock. */
static void renew_note(struct undo_store *store) {
  store->note_due_ms = clock_wall_ms() + NOTE_INTERVAL_MS;
  struct location_note note = {store->location.folder,
                               store->note_due_ms + store->limits.max_age_ms};
  location_write_note(store->state_folder, &note);
}

/* No runner comes for the store of a machine that was deleted while it could not be reached. */
static void remove_if_abandoned(void *context, const char *state_folder,
                                const struct location_note *note) {
  struct undo_store *store = context;
  if (strcmp(note->folder, store->location.folder) == 0) {
    mutex_lock(store->lock);
    renew_note(store); /* the limit may have changed */
    mutex_unlock(store->lock);
  } else if (clock_wall_ms() > note->keep_until_ms) {
    location_remove(state_folder, note->folder);
  }
}

static void enforce_limits(void *context) {
  struct undo_store *store = context;
  location_each_note(store->state_folder, remove_if_abandoned, store);
  uint64_t trim_due_ms = 0;
  mutex_lock(store->lock);
  do {
    bool trims = store->needs_trim || clock_now_ms() >= trim_due_ms;
    store->needs_trim = false;
    mutex_unlock(store->lock);
    if (trims) {
      struct inventory left = undo_store_list(store);
      inventory_fini(&left);
      trim_due_ms = clock_now_ms() + TRIM_INTERVAL_MS;
    }
    undo_store_make_room(store);
    mutex_lock(store->lock);
  } while (wait_for_work(store));
  store->has_thread = false;
  condition_broadcast(store->changed);
  mutex_unlock(store->lock);
}

/* Needs the lock. */
static void wake_thread(struct undo_store *store) {
  if (store->counted_bytes + store->limits.reserved_bytes > store->limits.max_bytes)
    store->needs_trim = true;
  if (!store->has_thread) store->has_thread = thread_start(enforce_limits, store);
  condition_broadcast(store->changed);
}

struct protection {
  struct undo_store *store;
  struct workspace *workspace;
};

static void protect(struct workspace *workspace, const char *state_folder, const char *folder) {
  char *outer = path_parent(folder);
  workspace_protect(workspace, strcmp(outer, state_folder) == 0 ? folder : outer);
  free(outer);
}

/* One machine's workspace may hold the store of another. */
static void on_note(void *context, const char *state_folder, const struct location_note *note) {
  struct protection *protection = context;
  protection->store->has_notes = true;
  if (!path_below(note->folder, state_folder))
    protect(protection->workspace, state_folder, note->folder);
}

struct undo_store *undo_store_new(struct workspace *workspace, const cJSON *settings) {
  const cJSON *undo = json_member(settings, "undo");
  struct undo_store *store = memory_alloc(sizeof *store);
  *store = (struct undo_store){
      .state_folder = string_copy(workspace_state_folder(workspace)),
      .location = location_choose(workspace_state_folder(workspace), workspace_root(workspace)),
      .is_enabled = json_bool(undo, "enabled", undo != NULL),
      .append_lock = mutex_new(),
      .inventory_lock = mutex_new(),
      .lock = mutex_new(),
      .changed = condition_new(),
      .limits = {.max_bytes = json_uint(undo, "maxBytes", DEFAULT_MAX_BYTES),
                 .max_age_ms = json_uint(undo, "maxAgeMs", DEFAULT_MAX_AGE_MS)},
  };
  protect(workspace, store->state_folder, store->location.folder);
  location_each_note(store->state_folder, on_note, &(struct protection){store, workspace});
  floor_on_shortage(on_shortage, store);
  return store;
}

void undo_store_observe(struct undo_store *store, struct undo_observer observer) {
  store->observer = observer;
}

void undo_store_start(struct undo_store *store) {
  mutex_lock(store->lock);
  if (store->has_notes) wake_thread(store);
  mutex_unlock(store->lock);
}

bool undo_store_stop(struct undo_store *store) {
  mutex_lock(store->lock);
  store->is_stopping = true;
  condition_broadcast(store->changed);
  while (store->has_thread && condition_wait_for(store->changed, store->lock, STOP_WAIT_MS)) {
  }
  bool has_stopped = !store->has_thread;
  mutex_unlock(store->lock);
  return has_stopped;
}

void undo_store_free(struct undo_store *store) {
  floor_on_shortage(NULL, NULL);
  for (size_t i = 0; i < RECENT_SETS; i++) recent_set_fini(&store->recent[i]);
  inventory_fini(&store->inventory);
  condition_free(store->changed);
  mutex_free(store->lock);
  mutex_free(store->inventory_lock);
  mutex_free(store->append_lock);
  free(store->location.folder);
  free(store->state_folder);
  free(store);
}

void undo_store_describe(const struct undo_store *store, cJSON *facts) {
  if (!store->is_enabled || store->location.is_near) return;
  struct error problem = {0};
  error_set_reason(&problem, FAIL_UNSUPPORTED, "undo.other-disk",
                   "no private folder can be made on the workspace's file system outside the "
                   "workspace, so old contents are copied, and only within the budget");
  cJSON *warning = cJSON_AddObjectToObject(facts, "undoProblem");
  cJSON_AddStringToObject(warning, "reason", problem.reason);
  cJSON_AddStringToObject(warning, "message", problem.message);
}

bool undo_store_is_enabled(const struct undo_store *store) {
  return store->is_enabled;
}

const char *undo_store_folder(const struct undo_store *store) {
  return store->location.folder;
}

bool undo_store_is_near(const struct undo_store *store) {
  return store->location.is_near;
}

/* The note comes first, so that no store exists which a later runner could not find. */
int undo_store_open(struct undo_store *store, handle *opened) {
  const char *folder = store->location.folder;
  mutex_lock(store->lock);
  if (clock_wall_ms() >= store->note_due_ms || !disk_exists(folder)) renew_note(store);
  int problem = location_open(folder, true, opened);
  mutex_unlock(store->lock);
  return problem;
}

int undo_store_open_sets(struct undo_store *store, bool creates, handle *opened) {
  if (!creates) return open_existing_sets(store, opened);
  handle folder;
  *opened = NO_HANDLE;
  int problem = undo_store_open(store, &folder);
  if (!problem) problem = folder_make(folder, SETS);
  if (!problem || problem == EEXIST) problem = folder_open(folder, SETS, opened);
  handle_close(&folder);
  return problem;
}

void undo_store_discard(struct undo_store *store) {
  ask_baselines_to_give_way(store);
  mutex_lock(store->lock);
  location_remove(store->state_folder, store->location.folder);
  mutex_unlock(store->lock);
}

bool undo_store_reserve(struct undo_store *store, uint64_t bytes) {
  mutex_lock(store->lock);
  struct limits *limits = &store->limits;
  bool fits = bytes <= limits->max_bytes / 2 - limits->reserved_bytes;
  bool was_idle = limits->reserved_bytes == 0;
  if (fits) limits->reserved_bytes += bytes;
  if (fits && (was_idle || store->counted_bytes + limits->reserved_bytes > limits->max_bytes))
    wake_thread(store);
  mutex_unlock(store->lock);
  return fits;
}

void undo_store_unreserve(struct undo_store *store, uint64_t bytes) {
  mutex_lock(store->lock);
  uint64_t *reserved = &store->limits.reserved_bytes;
  *reserved -= bytes < *reserved ? bytes : *reserved;
  mutex_unlock(store->lock);
}

/* Needs the lock. */
static struct recent_set *find_recent(struct undo_store *store, const char *name) {
  for (struct recent_set *recent = store->recent; recent < store->recent + RECENT_SETS; recent++) {
    if (recent->name && strcmp(recent->name, name) == 0) return recent;
  }
  struct recent_set *recent = &store->recent[store->next_recent++ % RECENT_SETS];
  recent_set_fini(recent);
  *recent = (struct recent_set){.name = string_copy(name)};
  return recent;
}

void undo_store_defer_lines(struct undo_store *store, const char *name, struct buffer *lines) {
  mutex_lock(store->lock);
  struct buffer *deferred = &find_recent(store, name)->deferred_lines;
  if (deferred->length + lines->length <= MAX_DEFERRED_BYTES) buffer_move(deferred, lines);
  mutex_unlock(store->lock);
}

void undo_store_take_lines(struct undo_store *store, const char *name, struct buffer *lines) {
  mutex_lock(store->lock);
  buffer_move(lines, &find_recent(store, name)->deferred_lines);
  mutex_unlock(store->lock);
}

int undo_store_append(struct undo_store *store, const struct set *set, const struct buffer *lines) {
  mutex_lock(store->append_lock);
  int problem = file_write(set->journal, lines->data, lines->length);
  mutex_unlock(store->append_lock);
  return problem;
}

/* The calls of a turn come close together, so a set is seldom measured twice. */
static uint64_t *kept_bytes_of(struct undo_store *store, const struct set *set) {
  struct recent_set *recent = find_recent(store, set->name);
  if (!recent->is_measured) recent->kept_bytes = set_measure(set).kept;
  recent->is_measured = true;
  return &recent->kept_bytes;
}

static uint64_t room_of(struct undo_store *store, const struct set *set) {
  uint64_t taken = *kept_bytes_of(store, set) + store->limits.reserved_bytes;
  return taken < store->limits.max_bytes ? store->limits.max_bytes - taken : 0;
}

uint64_t undo_store_room(struct undo_store *store, const struct set *set) {
  mutex_lock(store->lock);
  uint64_t room = room_of(store, set);
  mutex_unlock(store->lock);
  return room;
}

bool undo_store_admit(struct undo_store *store, const struct set *set, uint64_t bytes) {
  mutex_lock(store->lock);
  bool fits = bytes <= room_of(store, set);
  if (fits) *kept_bytes_of(store, set) += bytes;
  mutex_unlock(store->lock);
  return fits;
}

void undo_store_refund(struct undo_store *store, const struct set *set, uint64_t bytes) {
  mutex_lock(store->lock);
  uint64_t *kept = kept_bytes_of(store, set);
  *kept -= bytes < *kept ? bytes : *kept;
  mutex_unlock(store->lock);
}

void undo_store_count(struct undo_store *store, uint64_t bytes) {
  mutex_lock(store->lock);
  store->counted_bytes += bytes;
  bool was_idle = !store->has_sets || !store->has_thread;
  store->has_sets = true;
  if (was_idle || store->counted_bytes + store->limits.reserved_bytes > store->limits.max_bytes)
    wake_thread(store);
  mutex_unlock(store->lock);
}

void undo_store_forget_size(struct undo_store *store, const char *name) {
  mutex_lock(store->inventory_lock);
  struct inventory_item *item = inventory_find(&store->inventory, name);
  if (item) item->time_us = UINT64_MAX;
  mutex_unlock(store->inventory_lock);
}
