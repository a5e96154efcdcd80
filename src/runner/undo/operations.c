#include "runner/undo/operations.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "runner/disk/floor.h"
#include "runner/os/system.h"
#include "runner/undo/internal.h"
#include "workspace/path.h"

void recording_set_undoes(struct recording *recording, const char *id) {
  if (!recording) return;
  recording->undoes = string_copy(id);
}

void recording_next_step(struct recording *recording) {
  if (recording) recording->step = recording_next_id(recording);
}

/* The name may have several components, of which the first is missing. */
static char *folder_path_of(struct located at) {
  char *path = path_parent(at.path);
  for (const char *letter = at.name; *letter; letter++) {
    if (*letter == '/') (void)path_ascend(path);
  }
  return path;
}

static void note_time(struct recording *recording, const char *path, const struct entry *folder) {
  if (!path_map_get(&recording->folder_times, path))
    path_map_set(&recording->folder_times, path,
                 memcpy(memory_alloc(sizeof *folder), folder, sizeof *folder));
}

void recorded_touch(struct recording *recording, struct located at) {
  if (!recording || !at.path || strlen(at.path) > PATH_MAX_BYTES) return;
  char *path = folder_path_of(at);
  struct entry folder;
  if (!handle_stat(at.folder, &folder)) note_time(recording, path, &folder);
  free(path);
}

static void add_folder_time(struct recording *recording, char *path, const struct entry *old) {
  struct change change = {.path = path};
  if (folder_stat(NO_HANDLE, path, &change.after.entry) || change.after.entry.type != ENTRY_FOLDER)
    return;
  change.before = change.after;
  change.before.entry.modified = old->modified;
  recording_add(recording, &change);
}

void recording_add_folder_times(struct recording *recording, const char *top) {
  struct path_map *times = &recording->folder_times;
  recording_next_step(recording);
  for (size_t i = 0; i < times->capacity; i++) {
    struct path_slot *slot = &times->slots[i];
    if (!slot->value || (top && !path_below(slot->key, top))) continue;
    add_folder_time(recording, slot->key, slot->value);
    free(slot->value);
    slot->value = NULL;
  }
  recording_next_step(recording);
}

/* A folder has the time that it had before this recording changed its entries. */
static int read_before(const struct recording *recording, struct change *change,
                       struct located at) {
  int problem = state_read_without_digest(&change->before, at.folder, at.name);
  const struct entry *touched = change->before.entry.type == ENTRY_FOLDER
                                    ? path_map_get(&recording->folder_times, at.path)
                                    : NULL;
  if (touched) change->before.entry.modified = touched->modified;
  return problem;
}

void recorded_parents(struct recording *recording, const struct place *place, size_t made) {
  if (!recording) return;
  char *path = string_copy(place->path);
  for (; made > 0 && path_ascend(path); made--) {
    struct change change = {.path = path};
    if (!folder_stat(NO_HANDLE, path, &change.after.entry)) recording_add(recording, &change);
  }
  free(path);
}

static void change_fini(struct change *change) {
  state_fini(&change->before);
  state_fini(&change->after);
}

int recorded_set_metadata(struct recording *recording, struct located at,
                          const struct entry *wanted, bool may_set_id) {
  struct change change = {.path = at.path};
  int problem = recording ? read_before(recording, &change, at) : 0;
  if (!problem) problem = file_set_rights(at.folder, at.name, wanted, may_set_id);
  if (!problem && wanted->type != ENTRY_FOLDER)
    file_set_modified(at.folder, at.name, wanted->modified);
  if (!problem && recording && !state_read(&change.after, at.folder, at.name))
    recording_add(recording, &change);
  change_fini(&change);
  return problem;
}

void recorded_set_folder_time(struct recording *recording, struct located at,
                              struct file_time time) {
  struct entry old;
  if (recording && !folder_stat(at.folder, at.name, &old)) note_time(recording, at.path, &old);
  file_set_modified(at.folder, at.name, time);
}

/* Returns false, with nothing changed, if the entry has to be removed in the plain way. */
static bool move_into_set(struct recording *recording, struct change *change, struct located at) {
  enum entry_type type = change->before.entry.type;
  if ((type != ENTRY_FILE && type != ENTRY_LINK) ||
      !hold_can_keep_original(recording, &change->before.entry) ||
      !hold_prepare(recording, change, true))
    return false;
  recording_announce(recording, change);
  if (change->loss) return false;
  bool is_moved = !file_rename(at.folder, at.name, recording->set.folder,
                               set_held_name(&change->held).text, RENAME_REPLACING);
  recording_settle(recording, change, is_moved);
  if (!is_moved) hold_cancel(recording, change);
  return is_moved;
}

static int remove_entry(struct located at, enum entry_type type) {
  return (type == ENTRY_FOLDER ? folder_remove : file_remove)(at.folder, at.name);
}

/* Why the entry is not even to be offered to the set. */
static enum loss obstacle(struct recording *recording, const struct change *change) {
  if (!recording_open(recording)) return recording->outage;
  if (path_below(change->path, undo_store_folder(recording->store))) return LOSS_NO_STORE;
  return strlen(change->path) > PATH_MAX_BYTES ? LOSS_UNREADABLE : LOSS_NONE;
}

/* What an undo takes away may be all that is left of a file that it cannot bring back, as after
 * gzip. So it removes no contents that it cannot hold. */
static bool is_refused(const struct recording *recording, const struct change *change) {
  if (!change->loss || !state_exists(&change->before)) return false;
  return recording->undoes ? change->before.entry.type == ENTRY_FILE : recording->is_required;
}

static int remove_after_copying(struct recording *recording, struct change *change,
                                struct located at) {
  if (!change->loss) hold_copy_of(recording, change, at.folder, at.name, true);
  if (!is_refused(recording, change)) recording_announce(recording, change);
  if (is_refused(recording, change)) return PROBLEM_NOT_HELD + (int)change->loss;
  int problem = remove_entry(at, change->before.entry.type);
  recording_settle(recording, change, !problem);
  if (problem) hold_cancel(recording, change);
  return problem;
}

int remove_and_record(struct recording *recording, struct located at) {
  struct change change = {.path = at.path};
  int problem = read_before(recording, &change, at);
  if (problem) return problem;
  recorded_touch(recording, at);
  change.loss = obstacle(recording, &change);
  if (is_refused(recording, &change)) {
    problem = PROBLEM_NOT_HELD + (int)change.loss;
  } else if (change.loss) {
    problem = remove_entry(at, change.before.entry.type);
    if (!problem) recording_settle(recording, &change, true);
  } else if (!move_into_set(recording, &change, at)) {
    problem = remove_after_copying(recording, &change, at);
  }
  change_fini(&change);
  return problem;
}

/* Whoever removes something from a full disk wants the space, so nothing is held even if the store
 * can bring the disk back above its floor. */
void give_way_if_full(struct recording *recording, handle on_disk) {
  if (!floor_is_reached(on_disk)) return;
  if (!floor_check(on_disk, (struct claim){0}) && recording->undoes) return;
  recording->outage = LOSS_DISK_FULL;
  recording->is_required = false;
}

int recorded_remove(struct recording *recording, struct located at) {
  if (recording) {
    recording->is_required = false;
    give_way_if_full(recording, at.folder);
    return remove_and_record(recording, at);
  }
  struct entry entry;
  int problem = folder_stat(at.folder, at.name, &entry);
  return problem ? problem : remove_entry(at, entry.type);
}

/* The link lasts only until the rename that follows. Fails only for a file that another program has
 * locked, which that rename could not replace either. */
static int hold_replaced(struct recording *recording, struct change *change, struct located at) {
  if (floor_check(at.folder, (struct claim){0})) give_way_if_full(recording, at.folder);
  change->loss = obstacle(recording, change);
  if (change->loss) return 0;
  const struct entry *old = &change->before.entry;
  bool is_deleted = recording->undoes; /* so that the budget does not stop an undo */
  int problem = 0;
  if (old->type == ENTRY_FILE && hold_can_keep_original(recording, old)) {
    if (!hold_prepare(recording, change, is_deleted)) return 0;
    problem = file_make_hard_link(at.folder, at.name, recording->set.folder,
                                  set_held_name(&change->held).text);
    if (!problem) return 0;
    hold_cancel(recording, change);
  }
  hold_copy_of(recording, change, at.folder, at.name, is_deleted);
  return problem == EBUSY && change->loss == LOSS_UNREADABLE ? EBUSY : 0;
}

/* New contents also reach a file that is mounted alone, which no rename can replace. */
static int rename_or_overwrite(struct located from, struct located to, enum rename_mode mode,
                               bool is_move) {
  int problem = file_rename(from.folder, from.name, to.folder, to.name, mode);
  if (problem != EBUSY || is_move || mode != RENAME_REPLACING) return problem;
  return file_overwrite(from.folder, from.name, to.folder, to.name);
}

/* A move over an entry is two changes, and the move has a step of its own. */
static int rename_and_record(struct recording *recording, struct change *replacement,
                             struct change *move, struct located from, struct located to,
                             enum rename_mode mode) {
  bool has_replacement = change_kind(replacement) != CHANGE_NONE;
  uint64_t first_step = recording->step;
  if (has_replacement && !is_refused(recording, replacement))
    recording_announce(recording, replacement);
  if (is_refused(recording, replacement)) return PROBLEM_NOT_HELD + (int)replacement->loss;
  if (move->from) {
    if (has_replacement) recording_next_step(recording);
    recording_announce(recording, move);
  }
  int problem = rename_or_overwrite(from, to, mode, move->from != NULL);
  if (move->from) recording_settle(recording, move, !problem);
  if (problem) recording->step = first_step;
  if (has_replacement) recording_settle(recording, replacement, !problem);
  if (problem) hold_cancel(recording, replacement);
  return problem;
}

/* A move should not wait for contents to be read. Only a file that has just been written can change
 * again and keep its time, and such a file is still in memory. */
static int read_moved(struct file_state *state, struct located at) {
  enum { COARSEST_TICK_S = 2 };
  int problem = state_read_without_digest(state, at.folder, at.name);
  const struct entry *entry = &state->entry;
  bool is_fresh = entry->modified.seconds >= (int64_t)(clock_wall_ms() / 1000) - COARSEST_TICK_S;
  bool needs_digest = entry->type == ENTRY_FILE && is_fresh && entry->size <= DIGEST_MAX_BYTES;
  return needs_digest ? state_read(state, at.folder, at.name) : problem;
}

int recorded_rename(struct recording *recording, struct located from, struct located to,
                    enum rename_mode mode, const struct located *original) {
  if (!recording || (from.path && strcmp(from.path, to.path) == 0))
    return rename_or_overwrite(from, to, mode, from.path || original);
  if (!original && from.path) original = &from;
  struct change replacement = {.path = to.path};
  struct change move = {.path = to.path, .from = original ? original->path : NULL};
  int problem = original ? read_moved(&move.after, from)
                         : state_read(&replacement.after, from.folder, from.name);
  if (!problem && original) problem = read_before(recording, &move, *original);
  /* The times are noted by path, and the paths below a folder are about to change. */
  if (move.after.entry.type == ENTRY_FOLDER) recording_add_folder_times(recording, move.from);
  if (original) recorded_touch(recording, *original);
  recorded_touch(recording, to);

  if (!problem && mode == RENAME_REPLACING && !read_before(recording, &replacement, to))
    problem = hold_replaced(recording, &replacement, to);
  if (!problem) problem = rename_and_record(recording, &replacement, &move, from, to, mode);
  change_fini(&move);
  change_fini(&replacement);
  return problem;
}
