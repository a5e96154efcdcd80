/* Makes the tree that another runner sends. Each entry is made by one checked name in an open
 * folder, and no link is followed, so nothing that is sent can reach past the destination. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "runner/archive/methods.h"
#include "runner/archive/reader.h"
#include "runner/archive/trail.h"
#include "runner/disk/floor.h"
#include "runner/disk/os/file.h"
#include "runner/disk/recursive.h"
#include "runner/files/temporary.h"

struct unpacker {
  struct archive_reader reader;
  struct trail trail;
  handle top; /* once it is open as a folder */
  bool merges, keeps_outward_links;
  uint64_t entries, bytes;
};

/* One record, and where it goes. */
struct arrival {
  const struct archive_record *record;
  handle folder;
  const char *name;
};

static bool unpack_entry(struct unpacker *, struct arrival);

/* The entry stays the user's own, and a file gets no set-ID bit. */
static bool set_metadata(struct unpacker *unpacker, struct arrival arrival) {
  const struct archive_header *header = &arrival.record->header;
  struct entry wanted;
  int problem = folder_stat(arrival.folder, arrival.name, &wanted);
  if (problem) return trail_succeeded(&unpacker->trail, problem);
  wanted.mode = header->mode;
  file_set_modified(arrival.folder, arrival.name, header->modified);
  (void)file_set_rights(arrival.folder, arrival.name, &wanted, false); /* FAT has no modes */
  return true;
}

static bool unpack_file(struct unpacker *unpacker, struct arrival arrival) {
  handle file = NO_HANDLE;
  bool going =
      trail_succeeded(&unpacker->trail, file_create(arrival.folder, arrival.name, true, &file));
  for (size_t length = ARCHIVE_MAX_PIECE; going && length == ARCHIVE_MAX_PIECE;) {
    const char *bytes = NULL;
    going = archive_read_piece(&unpacker->reader, &bytes, &length) &&
            trail_succeeded(&unpacker->trail, floor_write(file, bytes, length, false));
    unpacker->bytes += length;
  }
  handle_close(&file);
  return going && set_metadata(unpacker, arrival);
}

static bool is_unsupported(int problem) {
  return problem == EPERM || problem == ENOTSUP || problem == ENOSYS;
}

static bool unpack_link(struct unpacker *unpacker, struct arrival arrival) {
  struct trail *trail = &unpacker->trail;
  const char *target = arrival.record->target;
  if (!unpacker->keeps_outward_links && !archive_link_stays_inside(target, trail->depth - 1))
    return trail_leave_out(trail, "outward-link");
  int problem = file_make_link(arrival.folder, arrival.name, target);
  if (is_unsupported(problem)) return trail_leave_out(trail, "no-links");
  return trail_succeeded(trail, problem) && set_metadata(unpacker, arrival);
}

/* Moves `*folder` down to that of `path`, and `*name` to its last part. It cuts `path` up. */
static int descend(handle *folder, char *path, const char **name) {
  for (char *slash; (slash = strchr(path, '/')); path = slash + 1) {
    *slash = '\0';
    handle inner;
    int problem = archive_is_name(path) ? folder_open(*folder, path, &inner) : EILSEQ;
    if (problem) return problem;
    handle_close(folder);
    *folder = inner;
  }
  *name = path;
  return archive_is_name(path) ? 0 : EILSEQ;
}

/* Only of a regular file: a second name for a link would change where that leads. */
static bool unpack_hard_link(struct unpacker *unpacker, struct arrival arrival) {
  char *path = string_copy(arrival.record->target);
  const char *name = NULL;
  handle folder = NO_HANDLE;
  struct entry entry;
  int problem = folder_open(unpacker->top, ".", &folder);
  if (!problem) problem = descend(&folder, path, &name);
  if (!problem) problem = folder_stat(folder, name, &entry);
  if (!problem && entry.type != ENTRY_FILE) problem = EINVAL;
  bool is_found = !problem;
  if (is_found) problem = file_make_hard_link(folder, name, arrival.folder, arrival.name);
  if (is_found && is_unsupported(problem))
    problem = copy_tree(unpacker->reader.request, folder, name, arrival.folder, arrival.name);
  handle_close(&folder);
  free(path);
  return trail_succeeded(&unpacker->trail, problem);
}

static bool admit(struct unpacker *unpacker, struct arrival arrival, bool is_mount) {
  const struct trail *trail = &unpacker->trail;
  if (!archive_is_name(arrival.name)) return trail_succeeded(trail, EILSEQ);
  if (trail_is_protected(trail)) return trail_fail(trail, FAIL_DENIED, "is protected");
  if (is_mount) return trail_fail(trail, FAIL_INVALID, "would lie on a mount, which hides it");
  return request_check(unpacker->reader.request) &&
         trail_succeeded(trail, floor_check(arrival.folder, (struct claim){.entries = 1}));
}

static bool unpack_entries(struct unpacker *unpacker, handle folder, bool is_mount) {
  bool going = true, ended = false;
  while (going && !ended) {
    struct archive_record record;
    going = archive_read_record(&unpacker->reader, &record);
    ended = record.header.type == RECORD_END;
    if (going && !ended) {
      struct arrival arrival = {&record, folder, record.name};
      size_t mark = trail_enter(&unpacker->trail, record.name);
      going = admit(unpacker, arrival, is_mount) && unpack_entry(unpacker, arrival);
      trail_leave(&unpacker->trail, mark);
    }
    archive_record_fini(&record);
  }
  return going;
}

/* Its mode and time come last, since it may be read-only, and each entry moves the time. */
static bool fill_folder(struct unpacker *unpacker, struct arrival arrival) {
  struct trail *trail = &unpacker->trail;
  bool is_top = trail->depth == 0;
  handle folder = NO_HANDLE;
  bool going = trail_may_descend(trail) &&
               trail_succeeded(trail, folder_open(arrival.folder, arrival.name, &folder));
  if (is_top) unpacker->top = folder;
  bool is_mount =
      going && unpacker->merges && !is_top && !folders_share_mount(arrival.folder, folder);
  going = going && unpack_entries(unpacker, folder, is_mount);
  if (!is_top) handle_close(&folder);
  return going && (is_mount || (is_top && unpacker->merges) || set_metadata(unpacker, arrival));
}

static bool make_entry(struct unpacker *unpacker, struct arrival arrival) {
  switch (arrival.record->header.type) {
  case RECORD_FILE: return unpack_file(unpacker, arrival);
  case RECORD_LINK: return unpack_link(unpacker, arrival);
  case RECORD_HARD_LINK: return unpack_hard_link(unpacker, arrival);
  default:
    return trail_succeeded(&unpacker->trail, folder_make(arrival.folder, arrival.name)) &&
           fill_folder(unpacker, arrival);
  }
}

/* The old entry stays until the new one is whole. A file that is mounted alone stays for good. */
static bool replace_entry(struct unpacker *unpacker, struct arrival arrival) {
  char *draft = file_temporary_name();
  uint64_t left_out = unpacker->trail.left_out;
  bool made = make_entry(unpacker, (struct arrival){arrival.record, arrival.folder, draft});
  int problem = 0;
  if (made && left_out == unpacker->trail.left_out)
    problem = file_rename(arrival.folder, draft, arrival.folder, arrival.name, RENAME_REPLACING);
  (void)file_remove(arrival.folder, draft);
  free(draft);
  if (problem == EBUSY) return trail_leave_out(&unpacker->trail, "mount");
  return made && trail_succeeded(&unpacker->trail, problem);
}

static bool unpack_entry(struct unpacker *unpacker, struct arrival arrival) {
  unpacker->entries++;
  struct entry old;
  if (!unpacker->merges || folder_stat(arrival.folder, arrival.name, &old))
    return make_entry(unpacker, arrival);
  if (arrival.record->header.type != RECORD_FOLDER) return replace_entry(unpacker, arrival);
  if (old.type == ENTRY_FOLDER) return fill_folder(unpacker, arrival);
  return trail_succeeded(&unpacker->trail, file_remove(arrival.folder, arrival.name)) &&
         make_entry(unpacker, arrival);
}

static bool unpack_top(struct unpacker *unpacker, handle folder, const char *name) {
  struct archive_record record;
  bool going = archive_read_record(&unpacker->reader, &record);
  enum record_type type = record.header.type;
  if (going && type == RECORD_FILE && unpacker->merges)
    going = trail_succeeded(&unpacker->trail, EISDIR);
  if (going && type != RECORD_FILE && type != RECORD_FOLDER)
    going = archive_refuse(&unpacker->reader, "neither a file nor a folder");
  going = going && unpack_entry(unpacker, (struct arrival){&record, folder, name}) &&
          archive_read_end(&unpacker->reader);
  archive_record_fini(&record);
  return going;
}

/* The sender may be destroyed next, so the copy is on the disk when this returns. */
static bool merge_into(struct unpacker *unpacker, const struct access *access) {
  handle folder;
  bool merged = access_open_folder(access, &folder) &&
                unpack_top(unpacker, access->place.folder, access->place.name);
  if (merged) folder_sync_disk(folder);
  handle_close(&folder);
  return merged;
}

static int install(struct access *access, handle draft_folder, const char *draft) {
  struct place *place = &access->place;
  size_t made;
  int problem = access_make_parents(access, &made);
  if (!problem)
    problem = file_rename(draft_folder, draft, place->folder, place->name, RENAME_IF_ABSENT);
  if (problem) place_remove_parents(place, made);
  return problem;
}

/* The name appears only when the copy is whole. */
static bool create_at(struct unpacker *unpacker, struct access *access) {
  const struct place *place = &access->place;
  if (place->problem != ENOENT)
    return access_succeeded(access, place->problem ? place->problem : EEXIST);
  handle folder;
  if (!access_succeeded(access, folder_open(place->folder, ".", &folder))) return false;
  struct temporary draft = temporary_begin(access->request->session, place);
  bool created = unpack_top(unpacker, folder, draft.name);
  handle_close(&unpacker->top); /* Windows renames no open folder */
  created = created && access_succeeded(access, install(access, folder, draft.name));
  if (!created) (void)remove_own_tree(folder, draft.name);
  temporary_end(&draft);
  handle_close(&folder);
  return created;
}

static bool unpack_place(struct access *access) {
  struct request *request = access->request;
  struct unpacker unpacker = {
      .reader = {.request = request},
      .trail = {.top = access},
      .top = NO_HANDLE,
      .merges = json_bool(request->params, "merge", false),
      .keeps_outward_links = json_bool(request->params, "keepsOutwardLinks", false),
  };
  bool done = unpacker.merges ? merge_into(&unpacker, access) : create_at(&unpacker, access);
  cJSON_AddNumberToObject(request->reply, "entries", (double)unpacker.entries);
  cJSON_AddNumberToObject(request->reply, "bytes", (double)unpacker.bytes);
  handle_close(&unpacker.top);
  trail_fini(&unpacker.trail);
  buffer_fini(&unpacker.reader.input);
  return done;
}

bool method_tree_write(struct request *request) {
  return access_run(request, "copy to", PURPOSE_WRITE, unpack_place);
}
