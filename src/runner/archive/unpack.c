/* Makes the tree that another runner sends. Each entry is made by one checked name in an open
 * folder, and no link is followed, so nothing that is sent can reach past the destination. */
#include "runner/archive/unpack.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "runner/archive/reader.h"
#include "runner/archive/trail.h"
#include "runner/autorun/names.h"
#include "runner/disk/floor.h"
#include "runner/disk/os/file.h"
#include "runner/disk/recursive.h"
#include "runner/files/mount.h"
#include "workspace/escape.h"
#include "workspace/os/syntax.h"

enum { SET_USER_ID = 04000, OWNER_LOOKS = 0500, OWNER_RIGHTS = 0700 };

struct unpacker {
  struct archive_reader reader;
  struct trail trail;
  handle top; /* once it is open as a folder */
  struct unpack_options options;
  bool keeps_outward_links;
  uint64_t files, bytes, set_id_dropped;
};

/* One record, and where it goes. */
struct arrival {
  const struct archive_record *record;
  handle folder;
  const char *name;
};

static bool unpack_entry(struct unpacker *, struct arrival);

/* A file gets no set-ID bit. A folder stays open to its owner, who has to record or remove it. */
static bool set_metadata(struct unpacker *unpacker, struct arrival arrival) {
  const struct archive_header *header = &arrival.record->header;
  if (unpacker->options.is_on_mount)
    mount_give_to_owner(unpacker->trail.top->place.folder, arrival.folder, arrival.name);
  struct entry wanted;
  int problem = folder_stat(arrival.folder, arrival.name, &wanted);
  if (problem) return trail_succeeded(&unpacker->trail, problem);
  wanted.mode = header->mode & ~(uint32_t)SET_USER_ID;
  if (wanted.type == ENTRY_FOLDER) wanted.mode |= OWNER_LOOKS;
  unpacker->files += wanted.type != ENTRY_FOLDER;
  unpacker->set_id_dropped += wanted.type == ENTRY_FILE && (header->mode & SET_ID_BITS);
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
  if (going) file_set_permissions(file, arrival.record->header.mode);
  handle_close(&file);
  return going && set_metadata(unpacker, arrival);
}

static bool is_unsupported(int problem) {
  return problem == EPERM || problem == ENOTSUP || problem == ENOSYS;
}

/* Through a link, a protected path below it would lead to a file that is not protected. */
static bool would_redirect_protected(const struct trail *trail) {
  char *path = trail_path(trail);
  bool would =
      trail->top->zone != ZONE_PROTECTED && boundary_holds_rule(&trail->top->boundary, path);
  free(path);
  return would;
}

static bool unpack_link(struct unpacker *unpacker, struct arrival arrival) {
  struct trail *trail = &unpacker->trail;
  const char *target = arrival.record->target;
  if (!unpacker->keeps_outward_links && !archive_link_stays_inside(target, trail->depth - 1))
    return trail_leave_out(trail, "outward-link");
  if (would_redirect_protected(trail)) return trail_leave_out(trail, "protected");
  struct entry link = {.type = ENTRY_LINK, .mode = arrival.record->header.mode};
  int problem = file_remake_link(arrival.folder, arrival.name, target, &link);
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
  unpacker->files++;
  return trail_succeeded(&unpacker->trail, problem);
}

static bool ask_about_autorun(const struct trail *trail) {
  cJSON *reply = trail->top->request->reply, *paths = cJSON_AddArrayToObject(reply, "paths");
  char *path = trail_path(trail);
  const char *const named[] = {trail->top->place.path, path};
  for (size_t i = 0; i < COUNT_OF(named); i++) {
    char *escaped = escape_encode(named[i]);
    json_append_string(paths, escaped);
    free(escaped);
  }
  free(path);
  cJSON_AddStringToObject(reply, "zone", "autorun");
  return trail_fail(trail, FAIL_NEEDS_APPROVAL,
                    "is a file that programs run unasked, which needs approval");
}

static bool admit(struct unpacker *unpacker, struct arrival arrival, bool is_mount) {
  const struct trail *trail = &unpacker->trail;
  bool is_windows = syntax_anchor_length(trail->top->place.path) > 1;
  if (unpacker->options.guards_autorun && autorun_path_is_named(arrival.name, is_windows))
    return ask_about_autorun(trail);
  if (is_mount) return trail_fail(trail, FAIL_INVALID, "would lie on a mount, which hides it");
  return request_check(unpacker->reader.request) &&
         trail_succeeded(trail, floor_check(arrival.folder, (struct claim){.entries = 1}));
}

static bool receive_entry(struct unpacker *unpacker, struct arrival arrival, bool is_mount) {
  struct trail *trail = &unpacker->trail;
  if (!archive_is_name(arrival.name)) return trail_succeeded(trail, EILSEQ);
  if (!trail_is_protected(trail))
    return admit(unpacker, arrival, is_mount) && unpack_entry(unpacker, arrival);
  return archive_skip_contents(&unpacker->reader, arrival.record->header.type) &&
         trail_leave_out(trail, "protected");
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
      going = receive_entry(unpacker, arrival, is_mount);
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
      going && unpacker->options.merges && !is_top && !folders_share_mount(arrival.folder, folder);
  going = going && unpack_entries(unpacker, folder, is_mount);
  if (!is_top) handle_close(&folder);
  return going &&
         (is_mount || (is_top && unpacker->options.merges) || set_metadata(unpacker, arrival));
}

/* Others must not see into a private folder while it is filled. */
static int make_folder(struct arrival arrival) {
  uint32_t allowed = arrival.record->header.mode | OWNER_RIGHTS | SET_ID_BITS;
  struct entry made;
  int problem = folder_make(arrival.folder, arrival.name);
  if (!problem) problem = folder_stat(arrival.folder, arrival.name, &made);
  if (problem || (made.mode & allowed) == made.mode) return problem;
  made.mode &= allowed;
  (void)file_set_rights(arrival.folder, arrival.name, &made, false); /* FAT has no modes */
  return 0;
}

static bool make_entry(struct unpacker *unpacker, struct arrival arrival) {
  switch (arrival.record->header.type) {
  case RECORD_FILE: return unpack_file(unpacker, arrival);
  case RECORD_LINK: return unpack_link(unpacker, arrival);
  case RECORD_HARD_LINK: return unpack_hard_link(unpacker, arrival);
  default:
    return trail_succeeded(&unpacker->trail, make_folder(arrival)) &&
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
  if (!trail_count(&unpacker->trail)) return false;
  struct entry old;
  if (!unpacker->options.merges || folder_stat(arrival.folder, arrival.name, &old))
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
  if (going && type == RECORD_FILE && unpacker->options.merges)
    going = trail_succeeded(&unpacker->trail, EISDIR);
  if (going && type == RECORD_FILE) going = access_expect_file_name(unpacker->trail.top);
  if (going && type != RECORD_FILE && type != RECORD_FOLDER)
    going = archive_refuse(&unpacker->reader, "neither a file nor a folder");
  going = going && unpack_entry(unpacker, (struct arrival){&record, folder, name}) &&
          archive_read_end(&unpacker->reader);
  archive_record_fini(&record);
  return going;
}

bool unpack_tree(const struct access *access, struct unpack_options options, handle folder,
                 const char *name) {
  struct request *request = access->request;
  struct unpacker unpacker = {
      .reader = {.request = request},
      .trail = {.top = access},
      .top = NO_HANDLE,
      .options = options,
      .keeps_outward_links = json_bool(request->params, "keepsOutwardLinks", false),
  };
  if (json_member(request->params, "record")) unpacker.trail.max_entries = MAX_RECORDED_ENTRIES;
  /* This byte tells the bot that the destination is allowed, and that its sandbox is running. */
  bool done = request_write(request, "", 1) && request_flush(request) &&
              unpack_top(&unpacker, folder, name);
  cJSON_AddNumberToObject(request->reply, "entries", (double)unpacker.trail.entries);
  cJSON_AddNumberToObject(request->reply, "files", (double)unpacker.files);
  cJSON_AddNumberToObject(request->reply, "bytes", (double)unpacker.bytes);
  cJSON_AddNumberToObject(request->reply, "setIdDropped", (double)unpacker.set_id_dropped);
  handle_close(&unpacker.top);
  trail_fini(&unpacker.trail);
  buffer_fini(&unpacker.reader.input);
  return done;
}
