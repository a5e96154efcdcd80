#include "workspace/contents.h"

#include <stdlib.h>

#include "workspace/listing.h"
#include "workspace/path.h"

enum { MAX_DEPTH = 100, MAX_ENTRIES = 500000 };

struct scan {
  const struct boundary *boundary;
  size_t depth, entries;
};

static bool holds_match(struct scan *scan, handle parent, const char *name, const char *path) {
  if (!boundary_match_patterns(scan->boundary, path).may_be_below) return false;
  handle folder = NO_HANDLE;
  struct listing listing = {0};
  bool found = ++scan->depth > MAX_DEPTH || folder_open(parent, name, &folder) ||
               listing_read(&listing, folder);
  scan->entries += listing.count;
  found = found || scan->entries > MAX_ENTRIES;
  for (size_t i = 0; !found && i < listing.count; i++) {
    char *inner = path_join(path, listing.names[i]);
    found = boundary_zone(scan->boundary, inner) == ZONE_PROTECTED ||
            (listing_type(&listing, i, folder) == ENTRY_FOLDER &&
             holds_match(scan, folder, listing.names[i], inner));
    free(inner);
  }
  scan->depth--;
  listing_fini(&listing);
  handle_close(&folder);
  return found;
}

enum zone contents_zone(const struct boundary *boundary, const struct place *place,
                        const char *real_path) {
  enum zone zone = boundary_tree_zone(boundary, real_path);
  if (zone != ZONE_INSIDE || place->problem || place->entry.type != ENTRY_FOLDER) return zone;
  struct scan scan = {.boundary = boundary};
  return holds_match(&scan, place->folder, place->name, real_path) ? ZONE_OUTSIDE : ZONE_INSIDE;
}
