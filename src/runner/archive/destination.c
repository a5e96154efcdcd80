/* Where a copy ends. The tree is made under a temporary name in the deepest folder that exists, and
 * gets its own name only when all of it has arrived. */
#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "runner/archive/methods.h"
#include "runner/archive/unpack.h"
#include "runner/disk/recursive.h"
#include "runner/files/mount.h"
#include "runner/files/temporary.h"
#include "runner/os/thread.h"
#include "workspace/escape.h"
#include "workspace/path.h"

enum { TURN_RETRY_MS = 1 };

static const char VERB[] = "copy to";

static bool expect_vacancy(const struct access *access) {
  int problem = access->place.problem;
  return problem == ENOENT || access_succeeded(access, problem ? problem : EEXIST);
}

/* An approval of the destination alone says nothing of what arrives in it. One that names an entry
 * below it, or a destination that is as grave itself, covers the whole tree. */
static bool guards_autorun(const struct access *access) {
  const cJSON *params = access->request->params, *item;
  if (!json_bool(params, "guardAutorun", false) || access->zone == ZONE_PROTECTED) return false;
  char *autorun = access_find_autorun(access), *top = escape_encode(access->place.path);
  bool guards = !autorun;
  cJSON_ArrayForEach (item, json_member(params, "approved")) {
    const char *below = cJSON_IsString(item) ? path_below(item->valuestring, top) : NULL;
    if (below && *below) guards = false;
  }
  free(top);
  free(autorun);
  return guards;
}

/* The original may be removed next. A folder costs one wait for the disk, however large it is. */
static int sync_draft(struct located draft) {
  handle file = NO_HANDLE;
  bool is_synced = !file_open(draft.folder, draft.name, &file);
  int problem = is_synced ? file_sync(file) : 0;
  handle_close(&file);
  if (!is_synced || problem == EACCES) folder_sync_disk(draft.folder);
  return problem == EACCES ? 0 : problem; /* Windows flushes only what is open for writing */
}

/* Copies take turns here, so that a new folder is in the journal before another copy's files in
 * it, which an undo must remove first. */
static int make_parents(struct access *access, struct recording *recording, size_t *made) {
  static atomic_bool is_taken;
  while (atomic_exchange(&is_taken, true)) {
    if (request_is_cancelled(access->request)) return ECANCELED;
    thread_sleep(TURN_RETRY_MS);
  }
  int problem = access_make_parents(access, made);
  if (!problem) recorded_parents(recording, &access->place, *made);
  atomic_store(&is_taken, false);
  return problem;
}

/* The input may have taken minutes, so `latest` is the path as it resolves now. */
static bool install(const struct access *first, struct access *latest, struct located draft,
                    struct recording *recording) {
  struct place *place = &latest->place;
  if (strcmp(place->path, first->place.path) != 0) return access_succeeded(latest, EAGAIN);
  if (!expect_vacancy(latest)) return false;
  access_describe(latest, "target");
  size_t made = 0;
  int problem = make_parents(latest, recording, &made);
  if (!problem && disk_kind_of(first) == DISK_MOUNT)
    mount_give_parents_to_owner(draft.folder, place, made);
  if (!problem) problem = recorded_add_tree(recording, draft, located_at(place));
  if (problem) place_remove_parents(place, made);
  return access_succeeded(latest, problem);
}

static bool commit(const struct access *first, struct located draft, struct recording *recording) {
  bool needs_sync = disk_kind_of(first) != DISK_SANDBOX;
  if (needs_sync && !access_succeeded(first, sync_draft(draft))) return false;
  struct access latest;
  bool installed = access_find(&latest, first->request, VERB, "path", PURPOSE_RELOCATE) &&
                   access_allow(&latest, 1) && request_check(first->request) &&
                   install(first, &latest, draft, recording);
  if (installed && needs_sync) folder_sync(latest.place.folder);
  access_fini(&latest);
  return installed;
}

static bool create_at(struct access *access) {
  if (!expect_vacancy(access)) return false;
  const struct place *place = &access->place;
  struct unpack_options options = {.guards_autorun = guards_autorun(access),
                                   .is_on_mount = disk_kind_of(access) == DISK_MOUNT};
  struct temporary temporary = temporary_begin(access->request->session, place);
  struct located draft = {place->folder, temporary.name, NULL};
  struct recording *recording = access_record(access);
  recorded_touch(recording, located_at(place));
  bool created =
      unpack_tree(access, options, draft.folder, draft.name) && commit(access, draft, recording);
  if (!created) (void)remove_own_tree(draft.folder, draft.name);
  temporary_end(&temporary);
  recording_end(recording, access->request->reply);
  return created;
}

/* The sender may be destroyed next, so the copy is on the disk when this returns. */
static bool merge_into(struct access *access) {
  handle folder;
  bool merged = access_open_folder(access, &folder) &&
                unpack_tree(access, (struct unpack_options){.merges = true}, access->place.folder,
                            access->place.name);
  if (merged) folder_sync_disk(folder);
  handle_close(&folder);
  return merged;
}

bool method_tree_write(struct request *request) {
  return json_bool(request->params, "merge", false)
             ? access_run(request, VERB, PURPOSE_WRITE, merge_into)
             : access_run(request, VERB, PURPOSE_RELOCATE, create_at);
}

/* The size is the sender's word, so no change set is made to give way for it. */
static bool expect_room(const struct access *access) {
  struct capacity room = file_disk_space(access->place.folder).bytes;
  bool fits = room.total == 0 || json_uint(access->request->params, "size", 0) <= room.available;
  return fits || problem_say(&access->subject, FAIL_IO, "file.no-space",
                             "the copy is larger than the free space on that disk");
}

bool method_copy_plan(struct request *request) {
  struct access access;
  bool is_file = strcmp(json_string(request->params, "type", ""), "file") == 0;
  bool may = access_find(&access, request, VERB, "path", PURPOSE_RELOCATE) &&
             access_allow_plan(&access, 1) && expect_vacancy(&access) &&
             (!is_file || access_expect_file_name(&access)) &&
             access_expect_writable_folder(&access) && expect_room(&access);
  if (may) access_describe(&access, "target");
  access_fini(&access);
  return may;
}
