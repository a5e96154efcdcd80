/* Sends a file, or a folder with all that is in it. No link below the top is followed.
 * To measure it is to go the same way, and to send nothing. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/bytes.h"
#include "core/memory.h"
#include "runner/archive/format.h"
#include "runner/archive/methods.h"
#include "runner/archive/trail.h"
#include "runner/autorun/names.h"
#include "runner/disk/os/file.h"
#include "runner/files/describe.h"
#include "runner/files/temporary.h"
#include "runner/undo/path_map.h"
#include "workspace/escape.h"
#include "workspace/listing.h"
#include "workspace/os/syntax.h"
#include "workspace/path.h"

enum { MAX_AUTORUN_NAMED = 8, FOLDER_LINK_MODE = 0777, FILE_LINK_MODE = 0666 };

struct measure {
  uint64_t files, folders, bytes;
  bool is_for_windows;
  size_t autorun_depth; /* of the autorun folder that is being gone through, or 0 */
  cJSON *autorun;
};

struct packer {
  struct measure *measure; /* NULL when it sends */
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
  if (packer->measure) return true;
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
  if (packer->measure) {
    packer->measure->bytes += source->entry.size;
    return true;
  }
  handle file = NO_HANDLE;
  bool sent = trail_succeeded(&packer->trail, file_open(source->folder, source->name, &file)) &&
              send_record(packer, RECORD_FILE, source, "") && send_contents(packer, file);
  handle_close(&file);
  return sent;
}

/* Windows has one kind of link for folders and one for files. Nothing beyond the tree is told. */
static bool leads_to_folder(const struct trail *trail) {
  char *path = trail_path(trail);
  struct place place;
  place_find(&place, path, FOLLOW_LAST_LINK, &trail->top->boundary);
  bool is_folder = !place.problem && place.entry.type == ENTRY_FOLDER &&
                   path_below(place.path, trail->top->place.path) &&
                   boundary_zone(&trail->top->boundary, place.path) <= trail->top->zone;
  place_fini(&place);
  free(path);
  return is_folder;
}

static bool pack_link(struct packer *packer, struct source *source) {
  if (packer->measure) return true;
  bool tells_its_kind = syntax_anchor_length(packer->trail.top->place.path) > 1; /* on Windows */
  if (!tells_its_kind)
    source->entry.mode = leads_to_folder(&packer->trail) ? FOLDER_LINK_MODE : FILE_LINK_MODE;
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
    /* It may be this very copy, on its way into the folder that it is made from. */
    if (name_is_temporary(listing.names[i])) continue;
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

/* An autorun folder stands for all that is in it. */
static void measure_entry(struct measure *measure, const struct trail *trail,
                          const struct source *source) {
  enum entry_type type = source->entry.type;
  if (type != ENTRY_FILE && type != ENTRY_FOLDER && type != ENTRY_LINK) return;
  measure->files += type != ENTRY_FOLDER;
  measure->folders += type == ENTRY_FOLDER && trail->depth > 0;
  if (trail->depth <= measure->autorun_depth) measure->autorun_depth = 0;
  if (trail->depth == 0 || measure->autorun_depth > 0 ||
      cJSON_GetArraySize(measure->autorun) == MAX_AUTORUN_NAMED ||
      !autorun_path_is_named(source->name, measure->is_for_windows))
    return;
  measure->autorun_depth = trail->depth;
  char *escaped = escape_encode(buffer_string(&trail->below));
  json_append_string(measure->autorun, escaped);
  free(escaped);
}

static bool pack_entry(struct packer *packer, handle folder, const char *name) {
  struct trail *trail = &packer->trail;
  if (trail_is_protected(trail)) return trail_leave_out(trail, "protected");
  struct source source = {.folder = folder, .name = name};
  int problem = folder_stat(folder, name, &source.entry);
  if (problem == ENOENT && trail->depth > 0) return true;
  if (!trail_succeeded(trail, problem) || !trail_count(trail)) return false;
  if (packer->measure) measure_entry(packer->measure, trail, &source);
  switch (source.entry.type) {
  case ENTRY_FILE: return pack_file(packer, &source);
  case ENTRY_FOLDER: return pack_folder(packer, &source);
  case ENTRY_LINK: return pack_link(packer, &source);
  default: return trail_leave_out(trail, "special");
  }
}

static bool pack(struct access *access, struct measure *measure) {
  const struct place *place = &access->place;
  bool is_folder = !place->problem && place->entry.type == ENTRY_FOLDER;
  if (!is_folder && !access_expect_file(access)) return false;
  struct packer *packer = memory_alloc(sizeof *packer);
  packer->request = access->request;
  packer->measure = measure;
  packer->trail.top = access;
  if (measure) packer->trail.max_entries = MAX_RECORDED_ENTRIES;
  bool sent = pack_entry(packer, place->folder, place->name);
  trail_fini(&packer->trail);
  path_map_fini(&packer->first_names, free);
  free(packer);
  return sent;
}

static bool send_place(struct access *access) {
  return pack(access, NULL);
}

static bool measure_place(struct access *access) {
  cJSON *reply = access->request->reply;
  struct measure measure = {
      .is_for_windows = json_bool(access->request->params, "forWindows", false),
      .autorun = cJSON_AddArrayToObject(reply, "autorun"),
  };
  if (!pack(access, &measure)) return false;
  escape_add(reply, "path", access->place.path);
  cJSON_AddStringToObject(reply, "type", describe_type(access->place.entry.type));
  cJSON_AddNumberToObject(reply, "files", (double)measure.files);
  cJSON_AddNumberToObject(reply, "folders", (double)measure.folders);
  cJSON_AddNumberToObject(reply, "size", (double)measure.bytes);
  return true;
}

bool method_tree_measure(struct request *request) {
  return access_run(request, "copy", PURPOSE_READ, measure_place);
}

bool method_tree_read(struct request *request) {
  return access_run(request, "copy", PURPOSE_READ, send_place);
}
