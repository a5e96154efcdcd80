/* The part of a recording that puts old contents in its set. A copy keeps no extended attributes
 * and no other names, and gets its owner back only where the runner may give files away. */
#include <errno.h>

#include "runner/disk/copy.h"
#include "runner/disk/floor.h"
#include "runner/disk/os/file.h"
#include "runner/undo/internal.h"

static uint64_t size_of(const struct change *change) {
  return change->before.entry.type == ENTRY_FILE ? change->before.entry.size : 0;
}

/* On another disk, a deleted file takes new space like any copy. */
static bool admit(struct recording *recording, struct change *change, bool is_deleted) {
  if (!recording_open(recording)) {
    change->loss = recording->outage;
    return false;
  }
  change->held =
      (struct held){.is_deleted = is_deleted && change->before.entry.device == recording->device};
  if (change->held.is_deleted ||
      undo_store_admit(recording->store, &recording->set, size_of(change)))
    return true;
  change->loss = LOSS_TOO_LARGE;
  return false;
}

static void refund(struct recording *recording, struct change *change) {
  if (!change->held.is_deleted)
    undo_store_refund(recording->store, &recording->set, size_of(change));
  change->held = (struct held){0};
}

bool hold_prepare(struct recording *recording, struct change *change, bool is_deleted) {
  if (!admit(recording, change, is_deleted)) return false;
  change->held.file = recording_next_id(recording);
  change->held.is_original = true;
  return true;
}

void hold_cancel(struct recording *recording, struct change *change) {
  const struct held *held = &change->held;
  if (!held->file) return;
  if (held->is_original || size_of(change) > MAX_PACKED_BYTES)
    (void)file_remove(recording->set.folder, set_held_name(held).text);
  refund(recording, change);
}

bool hold_can_keep_original(const struct recording *recording, const struct entry *entry) {
  return entry->device == recording->device && entry->links <= 1;
}

static int append_to_pack(struct recording *recording, struct held *held, struct span source) {
  struct pack *pack = &recording->packs[held->is_deleted];
  int problem = 0;
  if (pack->file == NO_HANDLE) {
    pack->end = (struct held){.file = recording_next_id(recording), .is_deleted = held->is_deleted};
    problem = file_create(recording->set.folder, set_held_name(&pack->end).text, true, &pack->file);
  }
  if (!problem) problem = copy_span(NULL, source, pack->file, false);
  if (problem) {
    handle_close(&pack->file); /* its end is no longer known */
    return problem;
  }
  *held = pack->end;
  pack->end.offset += source.length;
  return 0;
}

static int copy_to_own_file(struct recording *recording, struct held *held, struct span source) {
  handle folder = recording->set.folder;
  held->file = recording_next_id(recording);
  struct held_name name = set_held_name(held);
  if (span_is_whole_file(source) && !file_clone(source.file, folder, name.text)) return 0;
  handle copy = NO_HANDLE;
  int problem = floor_check(folder, (struct claim){.bytes = source.length, .entries = 1});
  if (!problem) problem = file_create(folder, name.text, true, &copy);
  if (problem) return problem;
  problem = copy_span(NULL, source, copy, false);
  handle_close(&copy);
  if (problem) (void)file_remove(folder, name.text);
  return problem;
}

static void copy(struct recording *recording, struct change *change, struct span source,
                 bool is_deleted) {
  if (!admit(recording, change, is_deleted)) return;
  int problem = source.length <= MAX_PACKED_BYTES
                    ? append_to_pack(recording, &change->held, source)
                    : copy_to_own_file(recording, &change->held, source);
  if (!problem) return;
  refund(recording, change);
  change->loss = problem == EAGAIN ? LOSS_UNREADABLE : loss_of_problem(problem);
}

/* What gave its place to a folder was deleted too. */
static bool is_deletion(const struct change *change) {
  return !state_exists(&change->after) || change->after.entry.type == ENTRY_FOLDER;
}

void recording_copy(struct recording *recording, struct change *change, handle source,
                    uint64_t offset) {
  copy(recording, change, (struct span){source, offset, size_of(change)}, is_deletion(change));
}

void hold_copy_of(struct recording *recording, struct change *change, handle folder,
                  const char *name, bool is_deleted) {
  enum entry_type type = change->before.entry.type;
  if (type == ENTRY_FOLDER || (type == ENTRY_LINK && change->before.target)) return;
  handle file;
  if (type != ENTRY_FILE && type != ENTRY_LINK) {
    change->loss = LOSS_SPECIAL;
  } else if (file_open(folder, name, &file)) {
    change->loss = LOSS_UNREADABLE;
  } else {
    change->before.digest = digest_of_file(file, size_of(change));
    copy(recording, change, (struct span){file, 0, size_of(change)}, is_deleted);
    handle_close(&file);
  }
}

bool recording_take(struct recording *recording, struct change *change, handle folder,
                    const char *name) {
  struct entry entry;
  if (recording_open(recording) && !folder_stat(folder, name, &entry) &&
      hold_can_keep_original(recording, &entry)) {
    if (!hold_prepare(recording, change, is_deletion(change))) return false;
    if (!file_rename(folder, name, recording->set.folder, set_held_name(&change->held).text,
                     RENAME_IF_ABSENT))
      return true;
    hold_cancel(recording, change);
  }
  hold_copy_of(recording, change, folder, name, is_deletion(change));
  return false;
}
