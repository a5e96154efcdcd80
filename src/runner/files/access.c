#include "runner/files/access.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "runner/autorun/autorun.h"
#include "runner/disk/floor.h"
#include "runner/files/describe.h"
#include "workspace/contents.h"
#include "workspace/escape.h"
#include "workspace/os/syntax.h"
#include "workspace/path.h"
#include "workspace/workspace.h"

bool access_find(struct access *access, struct request *request, const char *verb, const char *key,
                 enum purpose purpose) {
  *access = (struct access){
      .request = request,
      .purpose = purpose,
      .subject = {verb, json_string(request->params, key, ""), &request->error},
  };
  struct boundary *boundary = &access->boundary;
  struct place *place = &access->place;
  if (!workspace_enter(request->session->workspace, request->conversation, boundary,
                       &request->error))
    return false;

  boundary->opens_shares = cJSON_GetArraySize(json_member(request->params, "approved")) > 0;
  bool relocates = purpose == PURPOSE_RELOCATE;
  place_find_escaped(place, access->subject.path, relocates ? KEEP_LAST_LINK : FOLLOW_LAST_LINK,
                     boundary);
  access->zone = place_zone(place, relocates ? contents_zone(boundary, place, place->path)
                                             : boundary_zone(boundary, place->path));
  /* Such a path was not walked to its end, so there is nothing that a person could approve. */
  bool malformed = place->problem == ENAMETOOLONG || place->problem == EILSEQ;
  return !malformed || access->zone == ZONE_PROTECTED || access_succeeded(access, place->problem);
}

static bool needs_approval(const struct access *access) {
  if (access->zone != ZONE_OUTSIDE) return access->zone == ZONE_PROTECTED;
  return access->purpose != PURPOSE_READ ||
         json_bool(access->request->params, "guardOutside", false);
}

/* An autorun file may be a link, so the path that led to the place counts too. */
static bool is_asked_for_as_autorun(const struct access *access) {
  char *bytes = escape_decode(access->subject.path);
  char *imported = syntax_import(bytes);
  char *path = path_expand(imported ? imported : "", access->boundary.root, access->boundary.home);
  bool is_named = autorun_is_named(&access->boundary, path);
  free(path);
  free(imported);
  free(bytes);
  return is_named;
}

char *access_find_autorun(const struct access *access) {
  if (access->zone == ZONE_PROTECTED || !json_bool(access->request->params, "guardAutorun", false))
    return NULL;
  const char *path = access->place.path;
  if (is_asked_for_as_autorun(access) || autorun_covers(&access->boundary, path))
    return string_copy(path);
  /* Any other source needs approval itself, and the names in it are not the caller's to know. */
  if (!access->source || access->source->zone != ZONE_INSIDE) return NULL;
  char *below = autorun_find_within(&access->source->place);
  char *found = below ? path_join(path, below) : NULL;
  free(below);
  return found;
}

static void append_path(cJSON *paths, const char *real_path) {
  char *escaped = escape_encode(real_path);
  json_append_string(paths, escaped);
  free(escaped);
}

bool access_is_approved(const struct request *request, const char *escaped) {
  const cJSON *item;
  cJSON_ArrayForEach (item, json_member(request->params, "approved")) {
    if (cJSON_IsString(item) && strcmp(item->valuestring, escaped) == 0) return true;
  }
  return false;
}

static const char *objection(const struct access *access) {
  if (access->zone == ZONE_PROTECTED) return "is protected, which needs approval";
  if (boundary_zone(&access->boundary, access->place.path) == ZONE_OUTSIDE)
    return "is outside the workspace, which needs approval";
  return "is the workspace or holds a protected path, which needs approval";
}

bool access_allow(const struct access *accesses, size_t count) {
  struct request *request = accesses->request;
  const struct access *gravest = NULL, *autorun = NULL;
  bool approved = true;
  cJSON *paths = cJSON_CreateArray();
  for (const struct access *access = accesses; access < accesses + count; access++) {
    bool is_beyond = needs_approval(access);
    char *found = is_beyond || access->purpose != PURPOSE_READ ? access_find_autorun(access) : NULL;
    if (!is_beyond && !found) continue;
    if (!gravest || access->zone > gravest->zone) gravest = access;
    if (found) autorun = access;
    char *escaped = escape_encode(access->place.path);
    approved = approved && access_is_approved(request, escaped);
    json_append_string(paths, escaped);
    if (found && strcmp(found, access->place.path) != 0) append_path(paths, found);
    free(escaped);
    free(found);
  }
  if (approved) {
    cJSON_Delete(paths);
    return true;
  }
  cJSON_AddItemToObject(request->reply, "paths", paths);
  if (autorun && gravest->zone != ZONE_PROTECTED) {
    cJSON_AddStringToObject(request->reply, "zone", "autorun");
    return problem_say(&autorun->subject, FAIL_NEEDS_APPROVAL, "",
                       "is or holds a file that programs run unasked, which needs approval");
  }
  cJSON_AddStringToObject(request->reply, "zone", zone_name(gravest->zone));
  return problem_say(&gravest->subject, FAIL_NEEDS_APPROVAL, "", objection(gravest));
}

bool access_allow_plan(struct access *accesses, size_t count) {
  for (struct access *access = accesses; access < accesses + count; access++) {
    const char *path = access->place.path;
    if (syntax_is_share(path) && !path_below(path, access->boundary.root))
      return problem_say(&access->subject, FAIL_UNSUPPORTED, "",
                         "is on a share, which is not opened before a person has agreed");
    access->purpose = PURPOSE_READ;
    access->zone = place_zone(&access->place, boundary_zone(&access->boundary, path));
  }
  return access_allow(accesses, count);
}

void access_fini(struct access *access) {
  place_fini(&access->place);
  boundary_fini(&access->boundary);
}

bool access_run(struct request *request, const char *verb, enum purpose purpose,
                bool (*act)(struct access *)) {
  struct access access;
  bool done = access_find(&access, request, verb, "path", purpose) && access_allow(&access, 1) &&
              act(&access);
  access_fini(&access);
  return done;
}

bool access_wants_report(const struct access *access) {
  return json_bool(access->request->params, "report", false);
}

void access_describe(const struct access *access, const char *key) {
  cJSON_AddItemToObject(access->request->reply, key, describe_place(&access->place));
}

struct recording *access_record(const struct access *access) {
  const struct request *request = access->request;
  return recording_begin(request->session->undo, request->conversation, access->boundary.root,
                         json_member(request->params, "record"));
}

int access_make_parents(struct access *access, size_t *made) {
  struct place *place = &access->place;
  struct claim claim = {0};
  for (const char *at = place->name; *at; at++) claim.entries += *at == '/';
  *made = 0;
  if (claim.entries == 0) return 0;
  int problem = floor_claim(place->folder, claim);
  if (problem) return problem;
  problem = place_make_parents(place, made);
  floor_release(claim);
  return problem;
}

static bool refuse_irreversible(const struct access *access, enum loss loss) {
  static const char *const causes[LOSS_COUNT] = {
      [LOSS_TOO_LARGE] = "could not be undone: it is larger than the budget for undo",
      [LOSS_DISK_FULL] = "could not be undone: the disk has no room for a copy",
      [LOSS_UNREADABLE] = "could not be undone: not all of it can be read",
      [LOSS_SPECIAL] = "could not be undone: a pipe, socket or device cannot be kept",
      [LOSS_NO_STORE] = "could not be undone: the store for undo cannot take it",
  };
  return problem_say(&access->subject, FAIL_LIMIT, "undo.not-covered", causes[loss]);
}

bool access_succeeded(const struct access *access, int problem) {
  if (problem > PROBLEM_NOT_HELD)
    return refuse_irreversible(access, (enum loss)(problem - PROBLEM_NOT_HELD));
  return !problem || problem_report(&access->subject, problem);
}

bool access_expect_file(const struct access *access) {
  if (!access_succeeded(access, access->place.problem)) return false;
  const char *cause = "is not a regular file";
  switch (access->place.entry.type) {
  case ENTRY_FILE: return true;
  case ENTRY_FOLDER: return access_succeeded(access, EISDIR);
  case ENTRY_PIPE: cause = "is a named pipe (FIFO), not a regular file"; break;
  case ENTRY_SOCKET: cause = "is a socket, not a regular file"; break;
  case ENTRY_DEVICE: cause = "is a device, not a regular file"; break;
  default: break;
  }
  return problem_say(&access->subject, FAIL_INVALID, "file.special", cause);
}

bool access_open_folder(const struct access *access, handle *opened) {
  *opened = NO_HANDLE;
  if (!access->place.problem && access->place.entry.type != ENTRY_FOLDER)
    return problem_say(&access->subject, FAIL_INVALID, "", "is not a folder");
  return access_succeeded(access, place_open_folder(&access->place, opened));
}

bool access_expect_writable_folder(const struct access *access) {
  return access_succeeded(access, folder_check_writable(access->place.folder, "."));
}

bool access_expect_file_name(const struct access *access) {
  char *path = syntax_import(access->subject.path);
  const char *slash = path ? strrchr(path, '/') : NULL;
  bool names_file = !slash || (slash[1] && strcmp(slash, "/.") != 0);
  free(path);
  return names_file ||
         problem_say(&access->subject, FAIL_INVALID, "", "names a folder; add the file's name");
}
