#include <errno.h>
#include <stdlib.h>

#include "core/memory.h"
#include "runner/disk/os/file.h"
#include "runner/disk/recursive.h"
#include "runner/files/access.h"
#include "runner/files/methods.h"
#include "workspace/escape.h"
#include "workspace/path.h"

static bool remove_folder(const struct access *access) {
  struct buffer culprit = {0};
  int problem = remove_tree(access->request, access->place.folder, access->place.name, &culprit);
  if (problem) {
    char *below = escape_encode(buffer_string(&culprit));
    char *path = string_format("%s%s", access->subject.path, below);
    problem_report(&(struct subject){"remove", path, access->subject.error}, problem);
    free(path);
    free(below);
  }
  buffer_fini(&culprit);
  return !problem;
}

static bool remove_place(struct access *access) {
  const struct place *place = &access->place;
  if (!access_succeeded(access, place->problem)) return false;
  if (path_depth(place->path) == 0)
    return problem_say(&access->subject, FAIL_INVALID, "", "is the whole file system");
  if (place->entry.type != ENTRY_FOLDER)
    return access_succeeded(access, file_remove(place->folder, place->name));
  if (json_bool(access->request->params, "recursive", false)) return remove_folder(access);

  int problem = folder_remove(place->folder, place->name);
  if (problem != ENOTEMPTY && problem != EEXIST) return access_succeeded(access, problem);
  return problem_say(&access->subject, FAIL_INVALID, "file.not-empty",
                     "is a folder that is not empty; set recursive to remove all that is in it");
}

bool method_remove(struct request *request) {
  return access_run(request, "remove", PURPOSE_RELOCATE, remove_place);
}
