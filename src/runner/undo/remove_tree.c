/* The part of operations.h that removes a folder, entry by entry. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "runner/disk/floor.h"
#include "runner/disk/recursive.h"
#include "runner/undo/internal.h"
#include "runner/undo/journal.h"
#include "workspace/path.h"

struct removal {
  struct recording *recording;
  const char *top;
  bool shares_mount;
  uint64_t entries, copied_bytes, counted_bytes;
};

static enum loss foresee_file(struct removal *removal, const struct tree_entry *at,
                              const struct entry *entry) {
  const struct recording *recording = removal->recording;
  if (removal->shares_mount && hold_can_keep_original(recording, entry)) return LOSS_NONE;
  removal->copied_bytes += entry->size;
  if (entry->device != recording->device) removal->counted_bytes += entry->size;
  handle file;
  int problem = file_open(at->folder, at->name, &file);
  handle_close(&file);
  return problem ? LOSS_UNREADABLE : LOSS_NONE;
}

static int foresee_entry(void *context, const struct tree_entry *at) {
  struct removal *removal = context;
  struct entry entry;
  int problem = folder_stat(at->folder, at->name, &entry);
  if (problem) return problem;
  enum loss loss = LOSS_NONE;
  if (++removal->entries >= JOURNAL_MAX_CHANGES)
    loss = LOSS_TOO_LARGE;
  else if (strlen(removal->top) + strlen(at->below) > PATH_MAX_BYTES)
    loss = LOSS_UNREADABLE;
  else if (entry.type == ENTRY_FILE)
    loss = foresee_file(removal, at, &entry);
  else if (entry.type != ENTRY_FOLDER && entry.type != ENTRY_LINK)
    loss = LOSS_SPECIAL;
  return loss ? PROBLEM_NOT_HELD + (int)loss : 0;
}

/* Whether all of it could be held. Other failures are left for the removal to meet and name. */
static int foresee(struct removal *removal, struct request *request, struct located top) {
  struct recording *recording = removal->recording;
  const char *store = undo_store_folder(recording->store);
  if (!recording_open(recording)) return 0; /* the first entry is refused, if any is */
  if (path_below(store, top.path) || path_below(top.path, store))
    return PROBLEM_NOT_HELD + LOSS_NO_STORE;
  removal->shares_mount = folders_share_mount(top.folder, recording->set.folder);
  int problem = walk_tree(request, top.folder, top.name,
                          &(struct tree_visitor){foresee_entry, removal}, NULL);
  if (problem == ECANCELED || problem > PROBLEM_NOT_HELD) return problem;
  if (removal->counted_bytes > undo_store_room(recording->store, &recording->set))
    return PROBLEM_NOT_HELD + LOSS_TOO_LARGE;
  bool fits = !floor_check(recording->set.folder, (struct claim){.bytes = removal->copied_bytes});
  return fits ? 0 : PROBLEM_NOT_HELD + LOSS_DISK_FULL;
}

static int remove_entry(void *context, const struct tree_entry *at) {
  const struct removal *removal = context;
  if (!removal->recording)
    return (at->is_folder ? folder_remove : file_remove)(at->folder, at->name);
  char *path = string_format("%s%s", removal->top, at->below);
  int problem = remove_and_record(removal->recording, (struct located){at->folder, at->name, path});
  free(path);
  return problem;
}

int recorded_remove_tree(struct recording *recording, struct request *request, struct located top,
                         struct buffer *culprit) {
  struct removal removal = {.recording = recording, .top = top.path};
  if (recording) give_way_if_full(recording, top.folder);
  int problem = recording && recording->is_required ? foresee(&removal, request, top) : 0;
  if (problem) return problem;
  return walk_tree(request, top.folder, top.name, &(struct tree_visitor){remove_entry, &removal},
                   culprit);
}
