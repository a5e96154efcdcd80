#include <errno.h>
#include <stdlib.h>

#include "core/memory.h"
#include "runner/files/access.h"
#include "runner/files/methods.h"
#include "workspace/escape.h"
#include "workspace/path.h"

static bool remove_folder(const struct access *access, struct recording *recording) {
  struct buffer culprit = {0};
  int problem =
      recorded_remove_tree(recording, access->request, located_at(&access->place), &culprit);
  if (culprit.length > 0 && problem < PROBLEM_NOT_HELD) {
    char *below = escape_encode(buffer_string(&culprit));
    char *path = string_format("%s%s", access->subject.path, below);
    problem_report(&(struct subject){"remove", path, access->subject.error}, problem);
    free(path);
    free(below);
  }
  buffer_fini(&culprit);
  return access_succeeded(access, problem);
}

static bool remove_entry(const struct access *access, struct recording *recording) {
  int problem = recorded_remove(recording, located_at(&access->place));
  if (problem != ENOTEMPTY && problem != EEXIST) return access_succeeded(access, problem);
  return problem_say(&access->subject, FAIL_INVALID, "file.not-empty",
                     "is a folder that is not empty; set recursive to remove all that is in it");
}

static bool remove_place(struct access *access) {
  const struct place *place = &access->place;
  if (!access_succeeded(access, place->problem)) return false;
  if (path_depth(place->path) == 0)
    return problem_say(&access->subject, FAIL_INVALID, "", "is the whole file system");
  bool is_tree =
      place->entry.type == ENTRY_FOLDER && json_bool(access->request->params, "recursive", false);
  struct recording *recording = access_record(access);
  bool removed = (is_tree ? remove_folder : remove_entry)(access, recording);
  recording_end(recording, access->request->reply);
  return removed;
}

bool method_remove(struct request *request) {
  return access_run(request, "remove", PURPOSE_RELOCATE, remove_place);
}
