/* The methods that ask about one path: `resolve` and `stat`. */
#include <errno.h>
#include <stdlib.h>

#include "runner/files/access.h"
#include "runner/files/describe.h"
#include "runner/files/methods.h"
#include "workspace/escape.h"

bool method_resolve(struct request *request) {
  struct access access;
  bool found = access_find(&access, request, "resolve", "path", PURPOSE_READ);
  if (found && access.place.problem == ELOOP && access.zone != ZONE_PROTECTED)
    found = access_succeeded(&access, ELOOP);
  if (found) {
    escape_add(request->reply, "path", access.place.path);
    cJSON_AddStringToObject(request->reply, "zone", zone_name(access.zone));
    char *autorun = access_find_autorun(&access);
    if (autorun) cJSON_AddTrueToObject(request->reply, "autorun");
    free(autorun);
  }
  access_fini(&access);
  return found;
}

static void reply_with(struct request *request, const struct place *place) {
  cJSON *stat = describe_stat(&place->entry);
  if (place->via_link && place->entry.type != ENTRY_LINK) escape_add(stat, "realPath", place->path);
  cJSON_AddItemToObject(request->reply, "stat", stat);
}

static bool stat_place(struct access *access) {
  int problem = access->place.problem;
  if (!problem) reply_with(access->request, &access->place);
  if (problem != ENOENT && problem != ENOTDIR && problem != ELOOP)
    return access_succeeded(access, problem);

  struct place link;
  place_find_escaped(&link, access->subject.path, KEEP_LAST_LINK, &access->boundary);
  bool hidden = access->zone != ZONE_PROTECTED &&
                boundary_zone(&access->boundary, link.path) == ZONE_PROTECTED;
  if (!link.problem && link.entry.type == ENTRY_LINK && !hidden) reply_with(access->request, &link);
  place_fini(&link);
  return true;
}

bool method_stat(struct request *request) {
  return access_run(request, "stat", PURPOSE_READ, stat_place);
}
