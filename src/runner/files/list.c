#include <stdlib.h>

#include "core/memory.h"
#include "runner/files/access.h"
#include "runner/files/describe.h"
#include "runner/files/methods.h"
#include "workspace/escape.h"
#include "workspace/listing.h"
#include "workspace/path.h"

static bool is_protected(const struct access *access, const char *name) {
  char *path = path_join(access->place.path, name);
  enum zone zone = boundary_zone(&access->boundary, path);
  free(path);
  return zone == ZONE_PROTECTED;
}

/* An entry that is protected, or has just gone, shows only its name and type. */
static bool send_page(const struct access *access, handle folder, const struct listing *listing) {
  struct request *request = access->request;
  uint64_t offset = json_uint(request->params, "offset", 0);
  uint64_t end = offset + json_uint(request->params, "limit", listing->count);
  bool guarded = access->zone != ZONE_PROTECTED &&
                 boundary_holds_protected(&access->boundary, access->place.path);
  for (uint64_t i = offset; i < end && i < listing->count; i++) {
    const char *name = listing->names[i];
    struct entry entry;
    if ((guarded && is_protected(access, name)) || folder_stat(folder, name, &entry))
      entry = (struct entry){.type = listing_type(listing, (size_t)i, folder)};
    cJSON *line = describe_entry(&entry);
    escape_add(line, "name", name);
    if (!request_write_json_line(request, line)) return false;
  }
  cJSON_AddNumberToObject(request->reply, "total", (double)listing->count);
  return true;
}

/* Keeps the order within each of the two groups, and counts the folders and the regular files. */
static void put_folders_first(struct listing *listing, handle folder, cJSON *reply) {
  const char **rest = memory_alloc((listing->count + 1) * sizeof *rest);
  size_t folders = 0, files = 0;
  for (size_t i = 0; i < listing->count; i++) {
    enum entry_type type = listing_type(listing, i, folder);
    files += type == ENTRY_FILE;
    if (type == ENTRY_FOLDER)
      listing->names[folders++] = listing->names[i];
    else
      rest[i - folders] = listing->names[i];
  }
  for (size_t i = folders; i < listing->count; i++) listing->names[i] = rest[i - folders];
  free(rest);
  cJSON_AddNumberToObject(reply, "folders", (double)folders);
  cJSON_AddNumberToObject(reply, "files", (double)files);
}

static bool list_place(struct access *access) {
  handle folder;
  if (!access_open_folder(access, &folder)) return false;
  struct listing listing;
  bool listed = access_succeeded(access, listing_read(&listing, folder));
  if (listed && listing.incomplete)
    listed = problem_say(&access->subject, FAIL_LIMIT, "", "has more than a million entries");
  if (listed && json_bool(access->request->params, "foldersFirst", false))
    put_folders_first(&listing, folder, access->request->reply);
  listed = listed && send_page(access, folder, &listing);
  listing_fini(&listing);
  handle_close(&folder);
  return listed;
}

bool method_list(struct request *request) {
  return access_run(request, "list", PURPOSE_READ, list_place);
}
