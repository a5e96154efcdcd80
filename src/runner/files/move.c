#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "runner/files/access.h"
#include "runner/files/methods.h"
#include "runner/files/relocate.h"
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
  default: return access_succeeded(problem > PROBLEM_NOT_HELD ? to : from, problem);
  }
}

static bool report_original(const struct access *from, int problem) {
  char *cause =
      string_format("was copied, but the original could not be removed: %s", problem_text(problem));
  problem_say(&from->subject, FAIL_IO, "", cause);
  free(cause);
  return false;
}

static void describe_move(const struct access *from, const struct access *to) {
  access_describe(from, "source");
  access_describe(to, "target");
  cJSON_AddBoolToObject(from->request->reply, "crossesMounts",
                        !folders_share_mount(from->place.folder, to->place.folder));
}

static bool move(const struct access *from, struct access *to, struct recording *recording) {
  struct place *target = &to->place;
  if (access_wants_report(from)) describe_move(from, to);
  size_t made;
  recorded_touch(recording, located_at(target));
  int problem = access_make_parents(to, &made);
  if (problem) {
    place_remove_parents(target, made);
    return access_succeeded(to, problem);
  }
  struct relocation relocation = {from->request, recording, &from->place, target, mode_of(to)};
  bool has_arrived;
  problem = relocate(&relocation, &has_arrived);
  if (!has_arrived) {
    place_remove_parents(target, made);
    return report(from, to, problem);
  }
  recorded_parents(recording, target, made);
  folder_sync(target->folder);
  return !problem || report_original(from, problem);
}

bool method_move(struct request *request) {
  struct access ends[2] = {0};
  struct access *from = &ends[0], *to = &ends[1];
  bool moved = access_find(from, request, "move", "from", PURPOSE_RELOCATE) &&
               access_find(to, request, "move to", "to", PURPOSE_RELOCATE);
  to->source = from;
  if (moved && to->zone == ZONE_INSIDE)
    to->zone = contents_zone(&to->boundary, &from->place, to->place.path);
  moved = moved && access_allow(ends, COUNT_OF(ends)) && may_move(from, to);
  struct recording *recording = moved ? access_record(from) : NULL;
  moved = moved && move(from, to, recording);
  recording_end(recording, request->reply);
  access_fini(to);
  access_fini(from);
  return moved;
}

bool method_move_plan(struct request *request) {
  struct access ends[2] = {0};
  struct access *from = &ends[0], *to = &ends[1];
  bool may = access_find(from, request, "move", "from", PURPOSE_RELOCATE) &&
             access_find(to, request, "move to", "to", PURPOSE_RELOCATE) &&
             access_allow_plan(ends, COUNT_OF(ends)) && may_move(from, to) &&
             access_expect_writable_folder(from) && access_expect_writable_folder(to);
  if (may) describe_move(from, to);
  access_fini(to);
  access_fini(from);
  return may;
}
