#include "runner/files/relocate.h"

#include <errno.h>

#include "runner/disk/recursive.h"
#include "runner/files/temporary.h"
#include "workspace/path.h"

/* The new name appears only when the copy is whole. */
static int copy_across(const struct relocation *move) {
  const struct place *source = move->source, *target = move->target;
  int problem = folder_check_writable(source->folder, ".");
  if (problem) return problem;
  struct temporary draft = temporary_begin(move->request->session, target);
  struct located original = located_at(source);
  recorded_touch(move->recording, located_at(target));
  problem = copy_tree(move->request, source->folder, source->name, target->folder, draft.name);
  if (!problem)
    problem = recorded_rename(move->recording, (struct located){target->folder, draft.name, NULL},
                              located_at(target), move->mode, &original);
  if (problem) (void)remove_own_tree(target->folder, draft.name);
  temporary_end(&draft);
  return problem;
}

/* A rename between two hard links of one file succeeds and does nothing. */
static bool are_hard_links(const struct place *a, const struct place *b) {
  if (b->problem || a->entry.type == ENTRY_FOLDER || !entry_is_same(&a->entry, &b->entry))
    return false;
  return a->entry.links > 1 && !path_below_any_case(a->path, b->path);
}

int relocate(const struct relocation *move, bool *has_arrived) {
  const struct place *source = move->source, *target = move->target;
  *has_arrived = move->mode == RENAME_REPLACING && are_hard_links(source, target);
  if (*has_arrived) return recorded_remove(move->recording, located_at(source));

  bool is_far = move->recording && !folders_share_mount(source->folder, target->folder);
  int problem = is_far ? EXDEV
                       : recorded_rename(move->recording, located_at(source), located_at(target),
                                         move->mode, NULL);
  bool crosses = problem == EXDEV;
  if (crosses) problem = copy_across(move);
  *has_arrived = !problem;
  if (problem || !crosses) return problem;
  folder_sync(target->folder);
  return remove_tree(source->folder, source->name);
}
