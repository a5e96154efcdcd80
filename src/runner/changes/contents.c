/* Brings what a set holds back to its place. An original is renamed. A copy is written to a draft
 * beside the place, so that it gets that folder's access rules and appears only when it is whole.
 */
#include <errno.h>

#include "runner/changes/undo.h"
#include "runner/disk/copy.h"
#include "runner/disk/floor.h"
#include "runner/files/temporary.h"

static int give_metadata(const struct undo *undo, handle folder, const char *name,
                         const struct entry *wanted) {
  int problem = file_set_rights(folder, name, wanted, set_vouches_for(&undo->set.set, wanted));
  file_set_modified(folder, name, wanted->modified);
  /* FAT and many network shares have one mode for all. */
  return problem == EPERM || problem == ENOTSUP ? 0 : problem;
}

/* One with a second name could be any file on the disk. One that has grown was still open. */
static int rename_original(struct undo *undo, const struct change *change,
                           const struct place *place, enum rename_mode mode) {
  const struct entry *wanted = &change->before.entry;
  struct held_name name = set_held_name(&change->held);
  struct located held = {undo->set.set.folder, name.text, NULL};
  struct entry found;
  if (folder_stat(held.folder, held.name, &found) || found.type != wanted->type ||
      found.links > 1 || found.size < wanted->size)
    return PROBLEM_MISSING;
  int problem =
      found.size == wanted->size ? give_metadata(undo, held.folder, held.name, wanted) : 0;
  return problem ? problem : recorded_rename(undo->recording, held, located_at(place), mode, NULL);
}

/* A pack stays in the set, so only a large copy is worth a wait for the disk. */
static int write_copy(struct undo *undo, struct span source, const struct place *place,
                      const char *draft) {
  bool is_large = source.length > MAX_PACKED_BYTES;
  if (is_large && span_is_whole_file(source) && !file_clone(source.file, place->folder, draft))
    return 0;
  handle file = NO_HANDLE;
  struct claim claim = {.bytes = source.length, .entries = 1, .is_repaid = true};
  int problem = floor_check(place->folder, claim);
  if (!problem) problem = file_create(place->folder, draft, true, &file);
  if (!problem && !place->problem && place->entry.type == ENTRY_FILE)
    problem = file_copy_metadata(file, place->folder, place->name, &place->entry, &(bool){0});
  if (!problem) problem = copy_span(undo->request, source, file, true);
  if (!problem && is_large) problem = file_sync(file);
  handle_close(&file);
  return problem == EAGAIN ? PROBLEM_MISSING : problem;
}

static bool is_intact(handle folder, const char *name, const struct file_state *wanted) {
  struct file_state found;
  bool is_same = !state_read(&found, folder, name) && found.digest == wanted->digest;
  state_fini(&found);
  return is_same;
}

static int draft_file(struct undo *undo, const struct change *change, const struct place *place,
                      const char *draft) {
  struct span source = {NO_HANDLE, change->held.offset, change->before.entry.size};
  struct entry held;
  bool is_held =
      change->held.file &&
      !file_open(undo->set.set.folder, set_held_name(&change->held).text, &source.file) &&
      !handle_stat(source.file, &held) && held.links <= 1 &&
      held.size >= source.offset + source.length;
  const struct entry *wanted = &change->before.entry;
  int problem = is_held ? write_copy(undo, source, place, draft) : PROBLEM_MISSING;
  handle_close(&source.file);
  if (problem) return problem;
  if (change->before.digest && !is_intact(place->folder, draft, &change->before))
    return PROBLEM_MISSING;
  return give_metadata(undo, place->folder, draft, wanted);
}

static int draft_link(const struct undo *undo, const struct file_state *link, handle folder,
                      const char *draft) {
  int problem =
      link->target ? file_remake_link(folder, draft, link->target, &link->entry) : PROBLEM_MISSING;
  return problem ? problem : give_metadata(undo, folder, draft, &link->entry);
}

static int rename_draft(struct undo *undo, const struct change *change, const struct place *place,
                        enum rename_mode mode) {
  const struct file_state *old = &change->before;
  struct temporary temporary = temporary_begin(undo->request->session, place);
  struct located draft = {place->folder, temporary.name, NULL};
  recorded_touch(undo->recording, located_at(place));
  int problem = old->entry.type == ENTRY_FILE ? draft_file(undo, change, place, draft.name)
                                              : draft_link(undo, old, draft.folder, draft.name);
  if (!problem) problem = recorded_rename(undo->recording, draft, located_at(place), mode, NULL);
  if (problem) (void)file_remove(draft.folder, draft.name);
  temporary_end(&temporary);
  return problem;
}

int undo_put_back(struct undo *undo, const struct change *change, const struct place *place,
                  enum rename_mode mode) {
  const struct entry *old = &change->before.entry;
  if (old->type != ENTRY_FILE && old->type != ENTRY_LINK) return PROBLEM_MISSING;
  if (change->held.is_original) {
    int problem = rename_original(undo, change, place, mode);
    bool can_draft = problem == EXDEV || (problem == PROBLEM_MISSING && old->type == ENTRY_LINK);
    if (!can_draft) return problem;
  }
  int problem = rename_draft(undo, change, place, mode);
  if (!problem && change->held.file && old->size > MAX_PACKED_BYTES) {
    folder_sync(place->folder);
    (void)file_remove(undo->set.set.folder, set_held_name(&change->held).text);
  }
  return problem;
}

int undo_make_folder(struct undo *undo, const struct place *place, const struct entry *wanted) {
  int problem = floor_check(place->folder, (struct claim){.entries = 1, .is_repaid = true});
  if (problem) return problem;
  struct temporary temporary = temporary_begin(undo->request->session, place);
  struct located draft = {place->folder, temporary.name, NULL};
  problem = folder_make(draft.folder, draft.name);
  if (!problem) problem = give_metadata(undo, draft.folder, draft.name, wanted);
  if (!problem)
    problem = recorded_rename(undo->recording, draft, located_at(place), RENAME_IF_ABSENT, NULL);
  if (problem) (void)folder_remove(draft.folder, draft.name);
  temporary_end(&temporary);
  return problem;
}
