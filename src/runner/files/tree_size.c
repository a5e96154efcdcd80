#include "runner/files/tree_size.h"

#include <stdlib.h>

#include "runner/files/describe.h"
#include "workspace/listing.h"
#include "workspace/path.h"

/* Not a time, so that two counts of one tree agree. */
enum { MAX_DEPTH = 64, MAX_ENTRIES = 50000 };

struct count {
  struct request *request;
  const struct boundary *boundary;
  struct tree_size size;
  size_t depth;
};

/* FNV-1a, with the NUL. A version holds a time that no program can choose. */
static void digest_add(uint64_t *digest, const char *text) {
  do *digest = (*digest ^ (unsigned char)*text) * UINT64_C(0x100000001b3);
  while (*text++);
}

static void count_folder(struct count *, handle parent, const char *name, const char *path);

static void count_entry(struct count *count, handle folder, const char *name, const char *path) {
  struct tree_size *size = &count->size;
  if (boundary_zone(count->boundary, path) == ZONE_PROTECTED) size->holds_protected = true;
  struct entry entry;
  if (folder_stat(folder, name, &entry)) {
    size->is_partial = true;
    size->files++;
    return;
  }
  char *version = describe_version(&entry);
  digest_add(&size->digest, name);
  digest_add(&size->digest, version);
  free(version);
  *(entry.type == ENTRY_FOLDER ? &size->folders : &size->files) += 1;
  if (entry.type == ENTRY_FILE) size->bytes += entry.size;
  if (entry.type == ENTRY_FOLDER) count_folder(count, folder, name, path);
}

static bool has_room(const struct count *count) {
  return count->size.files + count->size.folders < MAX_ENTRIES &&
         !request_is_cancelled(count->request);
}

static void count_folder(struct count *count, handle parent, const char *name, const char *path) {
  handle folder = NO_HANDLE;
  struct listing listing = {0};
  bool is_read = ++count->depth <= MAX_DEPTH && !folder_open(parent, name, &folder) &&
                 !listing_read(&listing, folder);
  size_t index = 0;
  for (; is_read && index < listing.count && has_room(count); index++) {
    char *inner = path_join(path, listing.names[index]);
    count_entry(count, folder, listing.names[index], inner);
    free(inner);
  }
  if (!is_read || index < listing.count) count->size.is_partial = true;
  count->depth--;
  listing_fini(&listing);
  handle_close(&folder);
}

struct tree_size tree_measure(struct request *request, const struct boundary *boundary,
                              const struct place *place) {
  struct count count = {.request = request, .boundary = boundary};
  count.size.digest = UINT64_C(0xcbf29ce484222325);
  count_folder(&count, place->folder, place->name, place->path);
  return count.size;
}
