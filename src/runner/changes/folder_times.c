/* Undoing changes the time of each folder that it works in. So the times are set last, and only for
 * folders that nobody else has changed and in which nothing of the set stays. */
#include <stdlib.h>

#include "core/memory.h"
#include "runner/changes/undo.h"
#include "workspace/path.h"

struct folder_time {
  struct file_time wanted;
  bool is_expected, is_spoiled, has_undone_entry;
};

static struct folder_time *time_of(struct undo *undo, const char *path) {
  struct folder_time *time = path_map_get(&undo->folder_times, path);
  if (!time) {
    time = memory_alloc(sizeof *time);
    path_map_set(&undo->folder_times, path, time);
  }
  return time;
}

static bool is_as_left(const struct undo *undo, const struct change *change) {
  struct place place;
  bool is_there = undo_find(undo, &place, change->path) && !place.problem;
  bool is_same = state_exists(&change->after)
                     ? is_there && time_equals(place.entry.modified, change->after.entry.modified)
                     : !is_there;
  place_fini(&place);
  return is_same;
}

void folder_times_expect(struct undo *undo, const struct change *change) {
  if (change->from || change->before.entry.type != ENTRY_FOLDER) return;
  struct folder_time *time = time_of(undo, change->path);
  if (!time->is_expected) time->is_spoiled |= !is_as_left(undo, change);
  time->is_expected = true;
  time->wanted = change->before.entry.modified;
}

/* It starts afresh, whatever had its name meanwhile. */
void folder_times_note_made(struct undo *undo, const struct change *change) {
  *time_of(undo, change->path) = (struct folder_time){
      .wanted = change->before.entry.modified, .is_expected = true, .has_undone_entry = true};
}

void folder_times_note_entry(struct undo *undo, const struct change *change, bool is_undone) {
  const char *const ends[] = {change->path, change->from};
  for (size_t i = 0; i < COUNT_OF(ends) && ends[i]; i++) {
    char *parent = path_parent(ends[i]);
    struct folder_time *time = time_of(undo, parent);
    *(is_undone ? &time->has_undone_entry : &time->is_spoiled) = true;
    free(parent);
  }
}

/* No verdict has covered the folder itself, but one has covered each entry that was undone. */
static void apply(struct undo *undo, const char *path, const struct folder_time *time) {
  bool is_allowed = time->has_undone_entry ||
                    (!undo->is_limited && boundary_zone(&undo->boundary, path) == ZONE_INSIDE);
  if (!time->is_expected || time->is_spoiled || !is_allowed) return;
  struct place place;
  if (undo_find(undo, &place, path) && !place.problem && place.entry.type == ENTRY_FOLDER)
    recorded_set_folder_time(undo->recording, located_at(&place), time->wanted);
  place_fini(&place);
}

void folder_times_apply(struct undo *undo, const char *top) {
  for (size_t i = 0; i < undo->folder_times.capacity; i++) {
    struct path_slot *slot = &undo->folder_times.slots[i];
    if (!slot->value || (top && !path_below(slot->key, top))) continue;
    apply(undo, slot->key, slot->value);
    free(slot->value);
    slot->value = NULL;
  }
}
