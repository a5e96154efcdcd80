/* The part of operations.h that adds a whole tree. Its entries are one step, which goes to the
 * journal in a few large writes, and no file is read. */
#include <stdlib.h>

#include "core/memory.h"
#include "runner/disk/recursive.h"
#include "runner/undo/internal.h"
#include "runner/undo/journal.h"

enum { BATCH_BYTES = 256 * 1024 };

struct addition {
  struct recording *recording;
  const char *top;
};

static int announce_entry(void *context, const struct tree_entry *at) {
  const struct addition *addition = context;
  struct recording *recording = addition->recording;
  struct change change = {.path = string_format("%s%s", addition->top, at->below),
                          .loss = recording->outage};
  int problem = state_read_without_digest(&change.after, at->folder, at->name);
  if (!problem) {
    journal_encode_change(&recording->lines, recording->step, &change);
    recording_settle(recording, &change, true);
  }
  if (recording->lines.length >= BATCH_BYTES) (void)recording_flush(recording);
  state_fini(&change.after);
  free(change.path);
  return problem;
}

/* A folder that moves has to be writable, for the sake of its entry "..". */
static int rename_draft(struct located draft, struct located to) {
  enum { OWNER_WRITES = 0200 };
  struct entry entry;
  int problem = folder_stat(draft.folder, draft.name, &entry);
  if (problem) return problem;
  struct entry writable = entry;
  if (entry.type == ENTRY_FOLDER) writable.mode |= OWNER_WRITES;
  bool is_unlocked =
      writable.mode != entry.mode && !file_set_rights(draft.folder, draft.name, &writable, false);
  problem = file_rename(draft.folder, draft.name, to.folder, to.name, RENAME_IF_ABSENT);
  if (!problem && is_unlocked) (void)file_set_rights(to.folder, to.name, &entry, false);
  return problem;
}

int recorded_add_tree(struct recording *recording, struct located draft, struct located to) {
  if (!recording) return rename_draft(draft, to);
  bool was_open = recording_open(recording); /* or else each entry has a loss */
  struct tree_visitor visitor = {announce_entry, &(struct addition){recording, to.path}};
  int problem = walk_tree(NULL, draft.folder, draft.name, &visitor, NULL);
  if (!recording_flush(recording) && was_open) recording_flag(recording, STEP_UNFINISHED);
  if (!problem) problem = rename_draft(draft, to);
  if (!problem) return 0;
  journal_encode_step_retraction(&recording->lines, recording->step);
  (void)recording_flush(recording);
  recording->change_count = 0;
  return problem;
}
