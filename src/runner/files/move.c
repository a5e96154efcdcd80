#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "runner/disk/os/file.h"
#include "runner/disk/recursive.h"
#include "runner/files/access.h"
#include "runner/files/methods.h"
#include "runner/files/temporary.h"
#include "workspace/contents.h"
#include "workspace/path.h"

static enum rename_mode mode_of(const struct access *access) {
  bool overwrite = json_bool(access->request->params, "overwrite", false);
  return overwrite ? RENAME_REPLACING : RENAME_IF_ABSENT;
}

static bool may_move(const struct access *from, const struct access *to) {
  if (!access_succeeded(from, from->place.problem)) return false;
  bool moves_folder = from->place.entry.type == ENTRY_FOLDER;
  const char *below = path_below(to->place.path, from->place.path);
  if (moves_folder && below && *below)
    return problem_say(&to->subject, FAIL_INVALID, "", "is inside the folder that is being moved");
  if (to->place.problem == ENOENT) return moves_folder || access_expect_file_name(to);
  if (!access_succeeded(to, to->place.problem)) return false;

  bool meets_folder = to->place.entry.type == ENTRY_FOLDER;
  if (mode_of(to) == RENAME_IF_ABSENT)
    return problem_say(&to->subject, FAIL_INVALID, "file.exists",
                       meets_folder ? "already exists; to move into that folder, add the new name"
                                    : "already exists");
  if (moves_folder == meets_folder) return true;
  return meets_folder ? access_succeeded(to, EISDIR)
                      : problem_say(&to->subject, FAIL_INVALID, "", "is not a folder");
}

static bool report(const struct access *from, const struct access *to, int problem) {
  switch (problem) {
  case ENOTSUP:
    return problem_say(&from->subject, FAIL_INVALID, "file.special",
                       "a pipe, socket or device cannot move to another file system");
  case EMLINK:
    return problem_say(&from->subject, FAIL_LIMIT, "",
                       "is too deep or too large to move to another file system");
  case EEXIST:
  case ENOTEMPTY:
  case ENAMETOOLONG:
  case PROBLEM_AT_FLOOR:
  case ENOSPC: return access_succeeded(to, problem);
  default: return access_succeeded(from, problem);
  }
}

static int discard(handle folder, const char *name) {
  struct buffer culprit = {0};
  int problem = remove_tree(NULL, folder, name, &culprit);
  buffer_fini(&culprit);
  return problem;
}

/* The new name appears only when the copy is whole. */
static int copy_across(const struct access *from, const struct access *to) {
  const struct place *source = &from->place, *target = &to->place;
  int problem = folder_check_writable(source->folder, ".");
  if (problem) return problem;
  struct temporary draft = temporary_begin(from->request->session, target);
  problem = copy_tree(from->request, source->folder, source->name, target->folder, draft.name);
  if (!problem)
    problem = file_rename(target->folder, draft.name, target->folder, target->name, mode_of(to));
  if (problem) (void)discard(target->folder, draft.name);
  temporary_end(&draft);
  return problem;
}

static bool remove_original(const struct access *from) {
  int problem = discard(from->place.folder, from->place.name);
  if (!problem) return true;
  char *cause =
      string_format("was copied, but the original could not be removed: %s", problem_text(problem));
  problem_say(&from->subject, FAIL_IO, "", cause);
  free(cause);
  return false;
}

/* A rename between two hard links of one file succeeds and does nothing. */
static bool are_hard_links(const struct place *a, const struct place *b) {
  if (b->problem || a->entry.type == ENTRY_FOLDER || !entry_is_same(&a->entry, &b->entry))
    return false;
  return a->entry.links > 1 && !path_below_any_case(a->path, b->path);
}

static bool move(const struct access *from, struct access *to) {
  const struct place *source = &from->place;
  struct place *target = &to->place;
  size_t made;
  int problem = access_make_parents(to, &made);
  if (problem) {
    place_remove_parents(target, made);
    return access_succeeded(to, problem);
  }
  problem = file_rename(source->folder, source->name, target->folder, target->name, mode_of(to));
  bool crosses = problem == EXDEV;
  if (crosses) problem = copy_across(from, to);
  if (problem) {
    place_remove_parents(target, made);
    return report(from, to, problem);
  }
  folder_sync(target->folder);
  return !(crosses || are_hard_links(source, target)) || remove_original(from);
}

bool method_move(struct request *request) {
  struct access ends[2] = {0};
  struct access *from = &ends[0], *to = &ends[1];
  bool moved = access_find(from, request, "move", "from", PURPOSE_RELOCATE) &&
               access_find(to, request, "move to", "to", PURPOSE_RELOCATE);
  to->source = from;
  if (moved && to->zone == ZONE_INSIDE)
    to->zone = contents_zone(&to->boundary, &from->place, to->place.path);
  moved = moved && access_allow(ends, COUNT_OF(ends)) && may_move(from, to) && move(from, to);
  access_fini(to);
  access_fini(from);
  return moved;
}
