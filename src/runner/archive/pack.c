/* Sends a file, or a folder with all that is in it. No link below the top is followed. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/bytes.h"
#include "core/memory.h"
#include "runner/archive/format.h"
#include "runner/archive/methods.h"
#include "runner/archive/trail.h"
#include "runner/disk/os/file.h"
#include "runner/undo/path_map.h"
#include "workspace/listing.h"
#include "workspace/path.h"

struct packer {
  struct request *request;
  struct trail trail;
  struct path_map first_names; /* of the files that have several, by identity */
  char piece[ARCHIVE_LENGTH_BYTES + ARCHIVE_MAX_PIECE];
};

struct source {
  handle folder;
  const char *name;
  struct entry entry;
};

static bool pack_entry(struct packer *, handle folder, const char *name);

static bool send_record(struct packer *packer, enum record_type type, const struct source *source,
                        const char *target) {
  const char *name = packer->trail.depth > 0 && type != RECORD_END ? source->name : "";
  struct archive_header header = {type, source->entry.mode, source->entry.modified, strlen(name),
                                  strlen(target)};
  char bytes[ARCHIVE_HEADER_BYTES];
  archive_put_header(bytes, &header);
  return request_write(packer->request, bytes, sizeof bytes) &&
         request_write(packer->request, name, header.name_length) &&
         request_write(packer->request, target, header.target_length);
}

static bool send_contents(struct packer *packer, handle file) {
  size_t length = ARCHIVE_MAX_PIECE;
  for (uint64_t offset = 0; length == ARCHIVE_MAX_PIECE; offset += length) {
    int problem =
        file_read(file, offset, packer->piece + ARCHIVE_LENGTH_BYTES, ARCHIVE_MAX_PIECE, &length);
    if (!trail_succeeded(&packer->trail, problem)) return false;
    bytes_put_u32(packer->piece, (uint32_t)length);
    if (!request_write(packer->request, packer->piece, ARCHIVE_LENGTH_BYTES + length)) return false;
  }
  return true;
}

/* The path under which the file has been sent. If there is none, this one is noted. */
static const char *earlier_name(struct packer *packer, const struct entry *entry) {
  const struct buffer *below = &packer->trail.below;
  if (entry->links < 2) return NULL;
  char *identity = string_format("%" PRIx64 ":%" PRIx64, entry->device, entry->number);
  const char *earlier = path_map_get(&packer->first_names, identity);
  if (!earlier && below->length < PATH_MAX_BYTES)
    path_map_set(&packer->first_names, identity, string_copy(buffer_string(below)));
  free(identity);
  return earlier;
}

static bool pack_file(struct packer *packer, const struct source *source) {
  const char *earlier = earlier_name(packer, &source->entry);
  if (earlier) return send_record(packer, RECORD_HARD_LINK, source, earlier);
  handle file = NO_HANDLE;
  bool sent = trail_succeeded(&packer->trail, file_open(source->folder, source->name, &file)) &&
              send_record(packer, RECORD_FILE, source, "") && send_contents(packer, file);
  handle_close(&file);
  return sent;
}

static bool pack_link(struct packer *packer, const struct source *source) {
  char *target = NULL;
  bool sent =
      trail_succeeded(&packer->trail, folder_read_link(source->folder, source->name, &target)) &&
      send_record(packer, RECORD_LINK, source, target);
  free(target);
  return sent;
}

static bool pack_entries(struct packer *packer, handle folder) {
  struct trail *trail = &packer->trail;
  struct listing listing;
  bool going = trail_succeeded(trail, listing_read(&listing, folder)) &&
               (!listing.incomplete || trail_fail(trail, FAIL_LIMIT, "has too many entries"));
  for (size_t i = 0; going && i < listing.count; i++) {
    size_t mark = trail_enter(trail, listing.names[i]);
    going = request_check(packer->request) && pack_entry(packer, folder, listing.names[i]);
    trail_leave(trail, mark);
  }
  listing_fini(&listing);
  return going;
}

static bool pack_folder(struct packer *packer, const struct source *source) {
  struct trail *trail = &packer->trail;
  handle folder = NO_HANDLE;
  bool going = trail_may_descend(trail) &&
               trail_succeeded(trail, folder_open(source->folder, source->name, &folder));
  if (going && trail->depth > 0 && !folders_share_mount(source->folder, folder)) {
    trail_leave_out(trail, "mount");
  } else if (going) {
    going = send_record(packer, RECORD_FOLDER, source, "") && pack_entries(packer, folder) &&
            send_record(packer, RECORD_END, source, "");
  }
  handle_close(&folder);
  return going;
}

static bool pack_entry(struct packer *packer, handle folder, const char *name) {
  struct trail *trail = &packer->trail;
  if (trail_is_protected(trail)) return trail_leave_out(trail, "protected");
  struct source source = {.folder = folder, .name = name};
  int problem = folder_stat(folder, name, &source.entry);
  if (problem == ENOENT && trail->depth > 0) return true;
  if (!trail_succeeded(trail, problem)) return false;
  switch (source.entry.type) {
  case ENTRY_FILE: return pack_file(packer, &source);
  case ENTRY_FOLDER: return pack_folder(packer, &source);
  case ENTRY_LINK: return pack_link(packer, &source);
  default: return trail_leave_out(trail, "special");
  }
}

static bool pack_place(struct access *access) {
  const struct place *place = &access->place;
  bool is_folder = !place->problem && place->entry.type == ENTRY_FOLDER;
  if (!is_folder && !access_expect_file(access)) return false;
  struct packer *packer = memory_alloc(sizeof *packer);
  packer->request = access->request;
  packer->trail.top = access;
  bool sent = pack_entry(packer, place->folder, place->name);
  trail_fini(&packer->trail);
  path_map_fini(&packer->first_names, free);
  free(packer);
  return sent;
}

bool method_tree_read(struct request *request) {
  return access_run(request, "copy", PURPOSE_READ, pack_place);
}
