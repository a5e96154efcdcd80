/* The contents go to a temporary file in the deepest folder that exists. Only when all have arrived
 * are the missing folders made and the file renamed, so a failure leaves nothing behind. */
#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "runner/disk/floor.h"
#include "runner/disk/os/file.h"
#include "runner/disk/writeback.h"
#include "runner/files/access.h"
#include "runner/files/describe.h"
#include "runner/files/methods.h"
#include "runner/files/mount.h"
#include "runner/files/temporary.h"
#include "runner/os/thread.h"
#include "workspace/path.h"

enum { TURN_COUNT = 61, TURN_RETRY_MS = 1, OLD_HEAD_BYTES = 16384 };

struct draft {
  const struct access *access; /* the draft lies in the folder of its place */
  const char *name;
  struct recording *recording;
  handle file;
  enum disk_kind disk;
};

/* Writes to one path take turns between the last look at its version and the rename. There are many
 * turns so that a stuck disk does not hold up all other writes. */
static atomic_bool turns[TURN_COUNT];

static atomic_bool *take_turn(const struct access *access) {
  unsigned hash = 0;
  for (const char *at = access->place.path; *at; at++) hash = hash * 31 + (unsigned char)*at;
  atomic_bool *turn = &turns[hash % TURN_COUNT];
  while (request_check(access->request)) {
    if (!atomic_exchange(turn, true)) return turn;
    thread_sleep(TURN_RETRY_MS);
  }
  return NULL;
}

static bool is_exclusive(const struct access *access) {
  return json_bool(access->request->params, "exclusive", false);
}

static bool has_expected_version(const struct access *access) {
  const char *expected = json_string(access->request->params, "ifVersion", NULL);
  if (!expected) return true;
  char *version = access->place.problem ? NULL : describe_version(&access->place.entry);
  bool same = version && strcmp(version, expected) == 0;
  free(version);
  return same || problem_say(&access->subject, FAIL_INVALID, "file.changed",
                             "has changed since it was read");
}

static bool may_write(const struct access *access) {
  const struct place *place = &access->place;
  if (place->problem == ENOENT)
    return access_expect_file_name(access) && has_expected_version(access);
  if (!place->problem && is_exclusive(access)) return access_succeeded(access, EEXIST);
  /* A rename would replace a read-only file, which writing to it could not. */
  return access_expect_file(access) && access_expect_file_name(access) &&
         has_expected_version(access) &&
         access_succeeded(access, folder_check_writable(place->folder, place->name));
}

static bool copy_metadata(const struct draft *draft, const struct access *access) {
  const struct place *old = &access->place;
  if (old->problem) return true;
  bool owner_kept = false;
  int problem = file_copy_metadata(draft->file, old->folder, old->name, &old->entry, &owner_kept);
  return access_succeeded(access, problem) &&
         (owner_kept || problem_say(&access->subject, FAIL_DENIED, "",
                                    "belongs to another account, and replacing it would change "
                                    "its owner"));
}

/* A file that does not grow can be edited or emptied on a disk that is already below its floor. */
static bool frees_as_much(const struct place *old, uint64_t size) {
  return !old->problem && old->entry.links <= 1 && size <= old->entry.size;
}

static int create(struct draft *draft) {
  const struct place *place = &draft->access->place;
  if (frees_as_much(place, 0)) return file_create(place->folder, draft->name, true, &draft->file);
  struct claim claim = {.entries = 1};
  int problem = floor_claim(place->folder, claim);
  if (problem) return problem;
  problem = file_create(place->folder, draft->name, !place->problem, &draft->file);
  floor_release(claim);
  return problem;
}

static bool receive(const struct draft *draft) {
  const struct access *access = draft->access;
  struct buffer chunk = {0};
  struct writeback writeback = {.file = draft->file, .is_durable = draft->disk != DISK_SANDBOX};
  uint64_t size = 0;
  bool ended = false, going = true;
  while (going && !ended) {
    buffer_truncate(&chunk, 0);
    going = request_read(access->request, &chunk, &ended);
    size += chunk.length;
    bool is_repaid = frees_as_much(&access->place, size);
    going = going &&
            access_succeeded(access, floor_write(draft->file, chunk.data, chunk.length, is_repaid));
    if (going) writeback_advance(&writeback, size);
  }
  buffer_fini(&chunk);
  int problem = writeback_finish(&writeback, going);
  if (!going || !access_succeeded(access, problem)) return false;
  /* Another runner on this disk may have been given the same room. */
  return frees_as_much(&access->place, size) ||
         access_succeeded(access, floor_check(draft->file, (struct claim){0}));
}

static bool has_same_rights(const struct place *a, const struct place *b) {
  return a->problem == b->problem && a->entry.mode == b->entry.mode &&
         a->entry.owner == b->entry.owner && a->entry.group == b->entry.group;
}

/* The caller tells the encoding and the line ends from it. A file may be write-only. */
static bool send_old_head(const struct access *access) {
  const struct place *old = &access->place;
  handle file = NO_HANDLE;
  char head[OLD_HEAD_BYTES];
  size_t length = 0;
  bool is_read = !old->problem && !file_open(old->folder, old->name, &file) &&
                 !file_read(file, 0, head, sizeof head, &length);
  handle_close(&file);
  return !is_read || request_write(access->request, head, length);
}

/* The input may have taken minutes, so `latest` is the path as it resolves now. */
static bool install(struct draft *draft, struct access *latest) {
  const struct place *first = &draft->access->place;
  struct place *place = &latest->place;
  if (strcmp(place->path, first->path) != 0) return access_succeeded(latest, EAGAIN);
  if (!may_write(latest) || !(has_same_rights(first, place) || copy_metadata(draft, latest)))
    return false;

  if (access_wants_report(latest)) access_describe(latest, "target");
  handle_close(&draft->file); /* some disks set a file's time only then */
  bool is_new = place->problem == ENOENT;
  size_t made;
  int problem = access_make_parents(latest, &made);
  if (!problem && is_new && draft->disk == DISK_MOUNT) {
    mount_give_to_owner(first->folder, first->folder, draft->name);
    mount_give_parents_to_owner(first->folder, place, made);
  }
  if (!problem)
    problem = recorded_rename(draft->recording, (struct located){first->folder, draft->name, NULL},
                              located_at(place),
                              is_exclusive(latest) ? RENAME_IF_ABSENT : RENAME_REPLACING, NULL);
  if (problem)
    place_remove_parents(place, made);
  else
    recorded_parents(draft->recording, place, made);
  return access_succeeded(latest, problem);
}

static bool commit(struct draft *draft) {
  atomic_bool *turn = take_turn(draft->access);
  if (!turn) return false;
  struct access latest;
  bool installed = access_find(&latest, draft->access->request, "write", "path", PURPOSE_WRITE) &&
                   access_allow(&latest, 1) && install(draft, &latest);
  atomic_store(turn, false);
  if (installed && draft->disk != DISK_SANDBOX) folder_sync(latest.place.folder);
  access_fini(&latest);
  return installed;
}

static bool write_place(struct access *access) {
  if (!may_write(access) || (access_wants_report(access) && !send_old_head(access))) return false;
  const struct place *place = &access->place;
  struct temporary temporary = temporary_begin(access->request->session, place);
  struct draft draft = {.access = access,
                        .name = temporary.name,
                        .recording = access_record(access),
                        .file = NO_HANDLE,
                        .disk = disk_kind_of(access)};
  recorded_touch(draft.recording, located_at(place));
  bool created = access_succeeded(access, create(&draft));
  bool written = created && copy_metadata(&draft, access) && receive(&draft) && commit(&draft);
  handle_close(&draft.file);
  if (created && !written) (void)file_remove(place->folder, draft.name);
  temporary_end(&temporary);
  recording_end(draft.recording, access->request->reply);
  return written;
}

bool method_write(struct request *request) {
  return access_run(request, "write", PURPOSE_WRITE, write_place);
}

bool method_write_plan(struct request *request) {
  struct access access;
  bool may = access_find(&access, request, "write", "path", PURPOSE_WRITE) &&
             access_allow_plan(&access, 1) && may_write(&access) &&
             (!access.place.problem || access_expect_writable_folder(&access));
  if (may) access_describe(&access, "target");
  access_fini(&access);
  return may;
}
