#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "core/memory.h"
#include "runner/files/access.h"
#include "runner/files/methods.h"
#include "runner/files/tree_size.h"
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

static bool refuse_not_empty(const struct access *access) {
  return problem_say(&access->subject, FAIL_INVALID, "file.not-empty",
                     "is a folder that is not empty; set recursive to remove all that is in it");
}

static bool remove_entry(const struct access *access, struct recording *recording) {
  int problem = recorded_remove(recording, located_at(&access->place));
  if (problem != ENOTEMPTY && problem != EEXIST) return access_succeeded(access, problem);
  return refuse_not_empty(access);
}

static bool may_remove(const struct access *access) {
  if (!access_succeeded(access, access->place.problem)) return false;
  return path_depth(access->place.path) > 0 ||
         problem_say(&access->subject, FAIL_INVALID, "", "is the whole file system");
}

static bool is_recursive(const struct access *access) {
  return json_bool(access->request->params, "recursive", false);
}

static bool remove_place(struct access *access) {
  if (!may_remove(access)) return false;
  if (access_wants_report(access)) access_describe(access, "target");
  bool is_tree = access->place.entry.type == ENTRY_FOLDER && is_recursive(access);
  struct recording *recording = access_record(access);
  bool removed = (is_tree ? remove_folder : remove_entry)(access, recording);
  recording_end(recording, access->request->reply);
  return removed;
}

bool method_remove(struct request *request) {
  return access_run(request, "remove", PURPOSE_RELOCATE, remove_place);
}

static bool describe_contents(struct access *access) {
  struct request *request = access->request;
  struct tree_size size = tree_measure(request, &access->boundary, &access->place);
  if (!request_check(request)) return false;
  if (size.holds_protected) access->zone = ZONE_PROTECTED;
  if (!access_allow(access, 1)) return false;
  if (size.files + size.folders > 0 && !is_recursive(access)) return refuse_not_empty(access);

  cJSON *contents = cJSON_AddObjectToObject(request->reply, "contents");
  cJSON_AddNumberToObject(contents, "files", (double)size.files);
  cJSON_AddNumberToObject(contents, "folders", (double)size.folders);
  cJSON_AddNumberToObject(contents, "size", (double)size.bytes);
  cJSON_AddBoolToObject(contents, "isPartial", size.is_partial);
  char *version = string_format("%" PRIx64, size.digest);
  cJSON_AddStringToObject(contents, "version", version);
  free(version);
  return true;
}

bool method_remove_plan(struct request *request) {
  struct access access;
  bool may = access_find(&access, request, "remove", "path", PURPOSE_RELOCATE) &&
             access_allow_plan(&access, 1) && may_remove(&access) &&
             access_expect_writable_folder(&access) &&
             (access.place.entry.type != ENTRY_FOLDER || describe_contents(&access));
  if (may) access_describe(&access, "target");
  access_fini(&access);
  return may;
}
