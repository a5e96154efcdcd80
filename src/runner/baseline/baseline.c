#include "runner/baseline/baseline.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "runner/disk/disk.h"
#include "runner/disk/floor.h"
#include "runner/disk/os/file.h"
#include "runner/disk/recursive.h"
#include "runner/os/system.h"
#include "runner/os/thread.h"
#include "runner/process/os/lockfile.h"
#include "workspace/listing.h"
#include "workspace/path.h"
#include "workspace/walk.h"

#define LOCK_NAME "lock"
#define NOTES_NAME "recordings"
#define HELD_NAME "held"

enum {
  NOTES_FORMAT = 1,
  MAX_NOTES_BYTES = 16 * 1024 * 1024,
  FULL_SCAN_MS = 5 * 60 * 1000, /* bounds what a watcher can have missed */
};

static void detach(struct baseline *baseline) {
  packs_fini(&baseline->packs);
  index_fini(&baseline->index);
  handle_close(&baseline->holds.folder);
  handle_close(&baseline->folder);
  free(baseline->token);
  baseline->token = NULL;
}

static void reserve_at_most(struct baseline *baseline, uint64_t bytes) {
  if (bytes >= baseline->reserved_bytes) return;
  undo_store_unreserve(baseline->store, baseline->reserved_bytes - bytes);
  baseline->reserved_bytes = bytes;
}

static bool reserve_at_least(struct baseline *baseline, uint64_t bytes) {
  if (bytes <= baseline->reserved_bytes) return true;
  if (!undo_store_reserve(baseline->store, bytes - baseline->reserved_bytes)) return false;
  baseline->reserved_bytes = bytes;
  return true;
}

static uint64_t needed_bytes(const struct baseline *baseline) {
  return baseline->packs.bytes + index_allowance(&baseline->index, baseline->scanner.node_count);
}

bool baseline_reserve(struct baseline *baseline, uint64_t extra) {
  return baseline->folder != NO_HANDLE &&
         reserve_at_least(baseline, needed_bytes(baseline) + extra);
}

static handle open_folder(const char *path, bool *is_gone) {
  struct place place;
  handle folder = NO_HANDLE;
  place_find(&place, path, KEEP_LAST_LINK, NULL);
  bool is_there = strcmp(place.path, path) == 0 && place.entry.type == ENTRY_FOLDER;
  if (is_there && place_open_folder(&place, &folder)) folder = NO_HANDLE;
  if (is_gone) *is_gone = place.problem ? place.problem == ENOENT : !is_there;
  place_fini(&place);
  return folder;
}

handle baseline_open_root(const struct baseline *baseline, bool *is_gone) {
  return open_folder(baseline->boundary.root, is_gone);
}

void baseline_init(struct baseline *baseline, struct undo_store *store, char *path,
                   const atomic_bool *stop) {
  *baseline = (struct baseline){
      .store = store,
      .path = path,
      .scanner = {.boundary = &baseline->boundary, .store = undo_store_folder(store), .stop = stop},
      .holds.folder = NO_HANDLE,
      .packs = {.folder = NO_HANDLE, .writing = NO_HANDLE, .reading = NO_HANDLE},
      .folder = NO_HANDLE,
  };
  index_init(&baseline->index, NO_HANDLE, NULL);
}

void baseline_fini(struct baseline *baseline) {
  baseline_unload(baseline);
  reserve_at_most(baseline, 0);
  free(baseline->path);
}

bool baseline_measure(struct baseline *baseline, uint64_t *used_ms) {
  handle folder = open_folder(baseline->path, NULL);
  struct listing listing = {0};
  struct entry entry;
  uint64_t bytes = 0;
  *used_ms = 0;
  if (folder != NO_HANDLE) (void)listing_read(&listing, folder);
  for (size_t i = 0; i < listing.count; i++) {
    if (folder_stat(folder, listing.names[i], &entry)) continue;
    if (entry.type == ENTRY_FILE) bytes += entry.size;
    if (time_ms(entry.modified) > (int64_t)*used_ms) *used_ms = (uint64_t)time_ms(entry.modified);
  }
  listing_fini(&listing);
  handle_close(&folder);
  return reserve_at_least(baseline, bytes);
}

static bool has_entry(const struct baseline *baseline, const char *name) {
  char *path = path_join(baseline->path, name);
  bool exists = disk_exists(path);
  free(path);
  return exists;
}

bool baseline_has_leftovers(const struct baseline *baseline) {
  return has_entry(baseline, NOTES_NAME) || has_entry(baseline, HELD_NAME);
}

static bool is_locked_elsewhere(const struct baseline *baseline) {
  char *path = path_join(baseline->path, LOCK_NAME);
  bool is_held = !baseline->lock && lockfile_is_held(path);
  free(path);
  return is_held;
}

static void take_lock(struct baseline *baseline) {
  char *path = path_join(baseline->path, LOCK_NAME);
  struct error ignored = {0};
  handle store = NO_HANDLE;
  baseline->lock = lockfile_take(path, &ignored);
  if (!baseline->lock && !undo_store_open(baseline->store, &store) &&
      disk_make_folders(baseline->path, &ignored))
    baseline->lock = lockfile_take(path, &ignored);
  handle_close(&store);
  free(path);
}

void baseline_unlock(struct baseline *baseline) {
  if (baseline->lock) lockfile_release(baseline->lock);
  baseline->lock = NULL;
}

/* Removes another runner's holds and token, and half-written files. */
static void clean_folder(handle folder, bool keeps_data) {
  struct listing listing;
  (void)listing_read(&listing, folder);
  for (size_t i = 0; i < listing.count; i++) {
    const char *name = listing.names[i];
    bool is_data =
        packs_own(name) || strcmp(name, INDEX_NAME) == 0 || strcmp(name, NOTES_NAME) == 0;
    if (strcmp(name, LOCK_NAME) != 0 && !(is_data && keeps_data)) (void)remove_tree(folder, name);
  }
  listing_fini(&listing);
}

/* The caller has the lock. The token lies among the holds, which are as much this runner's. */
static void attach(struct baseline *baseline, bool keeps_data) {
  uint32_t number;
  baseline->folder = open_folder(baseline->path, NULL);
  if (baseline->folder == NO_HANDLE || !random_u32(&number)) {
    detach(baseline);
    return;
  }
  clean_folder(baseline->folder, keeps_data);
  if (folder_make(baseline->folder, HELD_NAME) ||
      folder_open(baseline->folder, HELD_NAME, &baseline->holds.folder))
    baseline->holds.folder = NO_HANDLE;
  baseline->token = string_format("%s/" HELD_NAME "/owner-%08" PRIx32, baseline->path, number);
  disk_create(baseline->token, "");
  index_init(&baseline->index, baseline->folder, baseline->boundary.root);
}

static cJSON *read_notes(const struct baseline *baseline) {
  struct entry entry;
  if (baseline->folder == NO_HANDLE || folder_stat(baseline->folder, NOTES_NAME, &entry) ||
      entry.size > MAX_NOTES_BYTES)
    return NULL;
  char *path = path_join(baseline->path, NOTES_NAME);
  struct buffer text = {0};
  disk_read(path, &text);
  cJSON *notes = cJSON_ParseWithLength(buffer_string(&text), text.length);
  buffer_fini(&text);
  free(path);
  /* Against an older tree, the user's own files would look like a command's. */
  if (json_uint(notes, "format", 0) == NOTES_FORMAT && baseline->index.bytes > 0 &&
      json_uint(notes, "indexBytes", UINT64_MAX) <= baseline->index.bytes) {
    cJSON_DeleteItemFromObjectCaseSensitive(notes, "seenAt");
    cJSON_AddNumberToObject(notes, "seenAt", (double)time_ms(entry.modified));
    return notes;
  }
  cJSON_Delete(notes);
  (void)file_remove(baseline->folder, NOTES_NAME);
  return NULL;
}

static enum walk_verdict release_hold(void *holds, struct node *node) {
  holds_release(holds, node);
  return WALK_KEEP_MARK;
}

static void forget_tree(struct baseline *baseline) {
  if (baseline->scanner.root)
    tree_walk(baseline->scanner.root, MARK_UNPACKED, release_hold, &baseline->holds);
  scanner_clear(&baseline->scanner);
  detach(baseline);
}

static cJSON *load(struct baseline *baseline) {
  struct scanner *scanner = &baseline->scanner;
  forget_tree(baseline);
  if (baseline->lock) attach(baseline, true);
  scanner->root = node_new(NULL, "", &(struct entry){.type = ENTRY_FOLDER});
  scanner->node_count = index_load(&baseline->index, scanner->root, scanner->max_nodes);
  packs_init(&baseline->packs, baseline->folder, scanner->root);
  baseline->full_scan_due_ms = 0;
  return read_notes(baseline);
}

/* A command has removed the folder. */
static void start_folder_again(struct baseline *baseline) {
  baseline_shed(baseline);
  baseline_release_holds(baseline, true, LOSS_NO_STORE);
  detach(baseline);
  baseline_unlock(baseline);
  if (!is_locked_elsewhere(baseline)) take_lock(baseline);
  if (baseline->lock) attach(baseline, false);
  packs_init(&baseline->packs, baseline->folder, baseline->scanner.root);
}

bool baseline_acquire(struct baseline *baseline, bool is_recording, cJSON **notes) {
  *notes = NULL;
  bool is_loaded = baseline->scanner.root;
  if (is_recording && is_loaded) return true;
  bool is_busy = is_locked_elsewhere(baseline);
  if (!is_busy && !baseline->lock) take_lock(baseline);
  bool is_ours = baseline->lock && baseline->token && disk_exists(baseline->token);
  bool stays_in_memory = !baseline->lock && baseline->folder == NO_HANDLE;
  if (!is_loaded || !(is_ours || stays_in_memory)) *notes = load(baseline);
  return !is_busy;
}

static void write_notes(struct baseline *baseline, const cJSON *activities) {
  cJSON *notes = cJSON_CreateObject();
  cJSON_AddNumberToObject(notes, "format", NOTES_FORMAT);
  cJSON_AddNumberToObject(notes, "indexBytes", (double)baseline->index.bytes);
  cJSON_AddItemToObject(notes, "activities", cJSON_Duplicate(activities, true));
  char *json = json_print(notes), *path = path_join(baseline->path, NOTES_NAME);
  handle file = disk_replace(path, &(struct buffer){.data = json, .length = strlen(json)});
  if (file == NO_HANDLE) (void)file_remove(baseline->folder, NOTES_NAME);
  baseline->noted_index_bytes = baseline->index.bytes;
  handle_close(&file);
  free(path);
  free(json);
  cJSON_Delete(notes);
}

/* The index comes before the packs, which are of no use after a restart without it. */
static bool fit_budget(struct baseline *baseline) {
  uint64_t index_bytes = needed_bytes(baseline) - baseline->packs.bytes;
  /* No set should give way for an index. */
  if (baseline->index.bytes == 0 &&
      floor_shortfall(baseline->folder, (struct claim){.bytes = index_bytes}).bytes > 0)
    return false;
  if (baseline_reserve(baseline, 0)) return true;
  if (index_bytes > baseline->reserved_bytes) {
    packs_shrink(&baseline->packs, baseline->scanner.root, 0);
    return false;
  }
  packs_shrink(&baseline->packs, baseline->scanner.root, baseline->reserved_bytes - index_bytes);
  return true;
}

void baseline_save(struct baseline *baseline, const cJSON *activities,
                   bool have_activities_changed) {
  if (baseline->folder == NO_HANDLE) return;
  if (activities->child && !has_entry(baseline, LOCK_NAME)) start_folder_again(baseline);
  if (baseline->folder == NO_HANDLE) return;
  bool is_saved = fit_budget(baseline) && index_save(&baseline->index, baseline->scanner.root,
                                                     baseline->scanner.node_count);
  if (!is_saved) index_remove(&baseline->index);
  reserve_at_most(baseline, is_saved ? needed_bytes(baseline) : baseline->packs.bytes);
  if (!is_saved || !activities->child)
    (void)file_remove(baseline->folder, NOTES_NAME);
  else if (have_activities_changed || baseline->index.bytes < baseline->noted_index_bytes)
    write_notes(baseline, activities);
}

void baseline_touch_notes(struct baseline *baseline) {
  uint64_t now_ms = clock_wall_ms();
  if (baseline->folder != NO_HANDLE)
    file_set_modified(
        baseline->folder, NOTES_NAME,
        (struct file_time){(int64_t)(now_ms / 1000), (int32_t)(now_ms % 1000) * 1000000});
}

static void discard(struct baseline *baseline, struct differences *differences) {
  for (size_t i = 0; i < differences->count; i++) {
    struct difference *item = &differences->items[i];
    if (!item->before) continue;
    if (!item->after) index_forget(&baseline->index, item->before);
    packs_release(&baseline->packs, item->before);
    holds_release(&baseline->holds, item->before);
  }
  /* Only now, because a node's path goes through its folders. */
  for (size_t i = 0; i < differences->count; i++) node_free(differences->items[i].before);
  free(differences->items);
}

/* Returns false if a full scan must follow. */
static bool update(struct baseline *baseline, const char *path, comparison_reader *read,
                   void *context) {
  bool is_gone, is_complete = true;
  struct cursor cursor = {.root = baseline_open_root(baseline, &is_gone)};
  if (cursor.root == NO_HANDLE && !is_gone) return true;
  struct comparison comparison = {.root = baseline->boundary.root,
                                  .cursor = &cursor,
                                  .packs = &baseline->packs,
                                  .holds = &baseline->holds};
  if (path) {
    scan_path(&baseline->scanner, cursor.root, path, &comparison.differences);
  } else {
    bool is_full = clock_now_ms() >= baseline->full_scan_due_ms;
    is_complete = scan_tree(&baseline->scanner, cursor.root, is_full, &comparison.differences);
    if (is_full) baseline->full_scan_due_ms = clock_now_ms() + FULL_SCAN_MS;
  }
  compare_match(&comparison);
  read(context, &comparison);
  cursor_fini(&cursor);
  handle_close(&cursor.root);
  discard(baseline, &comparison.differences);
  return is_complete;
}

void baseline_update(struct baseline *baseline, const char *path, comparison_reader *read,
                     void *context) {
  if (update(baseline, path, read, context)) return;
  baseline->full_scan_due_ms = 0;
  (void)update(baseline, NULL, read, context);
}

struct release {
  struct holds *holds;
  bool also_clones;
  enum loss loss;
};

static enum walk_verdict release_with_loss(void *context, struct node *node) {
  const struct release *release = context;
  if (node->entry.type != ENTRY_FILE) return WALK_CLEAR_MARK;
  if (node->contents.hold_kind == HOLD_CLONE ? release->also_clones : node->contents.hold_kind) {
    holds_release(release->holds, node);
    node->contents.loss = (uint8_t)release->loss;
  }
  return WALK_KEEP_MARK;
}

void baseline_release_holds(struct baseline *baseline, bool also_clones, enum loss loss) {
  struct holds *holds = &baseline->holds;
  if (holds->open_count + holds->link_count + (also_clones ? holds->clone_count : 0) > 0)
    tree_walk(baseline->scanner.root, MARK_UNPACKED, release_with_loss,
              &(struct release){holds, also_clones, loss});
}

void baseline_shed(struct baseline *baseline) {
  if (!baseline->scanner.root) return;
  baseline_release_holds(baseline, true, LOSS_DISK_FULL);
  packs_shrink(&baseline->packs, baseline->scanner.root, 0);
  index_remove(&baseline->index);
  reserve_at_most(baseline, 0);
}

void baseline_unload(struct baseline *baseline) {
  if (baseline->token && disk_exists(baseline->token)) {
    baseline_release_holds(baseline, true, LOSS_NO_BASELINE);
    handle_close(&baseline->holds.folder);
    (void)remove_tree(baseline->folder, HELD_NAME);
  }
  forget_tree(baseline);
  baseline_unlock(baseline);
  boundary_fini(&baseline->boundary);
}

void baseline_remove(struct baseline *baseline) {
  baseline_unload(baseline);
  if (!is_locked_elsewhere(baseline)) disk_remove(baseline->path);
  reserve_at_most(baseline, 0);
}
