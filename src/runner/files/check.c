#include <stdlib.h>

#include "runner/disk/os/file.h"
#include "runner/files/methods.h"
#include "workspace/escape.h"
#include "workspace/problem.h"
#include "workspace/walk.h"
#include "workspace/workspace.h"

static bool stop_listing(void *context, const char *name, enum entry_type type) {
  (void)context, (void)name, (void)type;
  return false;
}

/* Only a real write tells of a full disk, or of a share that ignores modes. */
static int try_writing(handle folder) {
  char *name = file_temporary_name();
  handle file;
  int problem = file_create(folder, name, true, &file);
  if (!problem) {
    problem = file_write(file, "\n", 1);
    handle_close(&file);
    (void)file_remove(folder, name);
  }
  free(name);
  return problem;
}

static bool check_folder(const char *root, struct subject *subject) {
  struct place place;
  handle folder;
  place_find(&place, root, KEEP_LAST_LINK, NULL);
  int problem = place_open_folder(&place, &folder);
  if (!problem) problem = folder_each(folder, stop_listing, NULL);
  if (!problem) {
    subject->verb = "write in the workspace";
    problem = try_writing(folder);
  }
  handle_close(&folder);
  place_fini(&place);
  return !problem || problem_say(subject, FAIL_DENIED, "workspace.unusable", problem_text(problem));
}

void disk_describe(const struct workspace *workspace, cJSON *reply) {
  struct place place;
  handle folder;
  place_find(&place, workspace_root(workspace), KEEP_LAST_LINK, NULL);
  struct capacity bytes = {0};
  if (!place_open_folder(&place, &folder)) bytes = file_disk_space(folder).bytes;
  handle_close(&folder);
  place_fini(&place);
  if (bytes.total == 0) return;
  cJSON *disk = cJSON_AddObjectToObject(reply, "disk");
  cJSON_AddNumberToObject(disk, "totalBytes", (double)bytes.total);
  cJSON_AddNumberToObject(disk, "freeBytes", (double)bytes.available);
}

bool method_disk(struct request *request) {
  disk_describe(request->session->workspace, request->reply);
  return true;
}

/* It looks at the machine's whole root, so that a test leaves no conversation's folder behind. */
bool method_check(struct request *request) {
  const struct session *session = request->session;
  struct boundary boundary;
  if (!workspace_enter(session->workspace, NULL, &boundary, &request->error)) return false;
  char *escaped = escape_encode(boundary.root);
  struct subject subject = {"open the workspace", escaped, &request->error};
  bool usable = json_bool(session->settings, "perConversation", false) ||
                boundary_zone(&boundary, boundary.root) == ZONE_INSIDE ||
                problem_say(&subject, FAIL_INVALID, "workspace.protected", "is a protected path");
  usable = usable && check_folder(boundary.root, &subject);
  free(escaped);
  boundary_fini(&boundary);
  return usable;
}
