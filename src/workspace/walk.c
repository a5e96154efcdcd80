/* A pass goes down from the anchor. At a link or a "..", it rewrites the path and a new pass
 * begins. So the walk never climbs, holds one handle, and knows the name of each folder that it
 * entered. */
#include "workspace/walk.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "core/buffer.h"
#include "core/memory.h"
#include "workspace/escape.h"
#include "workspace/os/syntax.h"
#include "workspace/path.h"

enum { MAX_LINKS = 40, MAX_STEPS = 100000 };

struct walk {
  struct place *place;
  const struct boundary *boundary;
  enum last_link last_link;
  struct buffer path; /* the real path so far */
  size_t name_offset; /* where its part below the handle begins */
  unsigned links, steps;
};

static bool at_anchor(const struct walk *walk) {
  return walk->name_offset == walk->path.length;
}

/* Merely looking at a share gives its server the user's credentials. */
static bool may_open_anchor(const struct boundary *boundary, const char *anchor) {
  return !boundary || boundary->opens_shares || !syntax_is_share(anchor) ||
         path_below(boundary->root, anchor);
}

static void begin_pass(struct walk *walk, const char *anchor, size_t length) {
  struct place *place = walk->place;
  buffer_truncate(&walk->path, 0);
  buffer_append(&walk->path, anchor, length);
  walk->name_offset = length;
  handle_close(&place->folder);
  anchor = buffer_string(&walk->path);
  place->problem =
      may_open_anchor(walk->boundary, anchor) ? folder_open_anchor(anchor, &place->folder) : EACCES;
  if (!place->problem) place->problem = handle_stat(place->folder, &place->entry);
}

/* Moves the handle into the entry that was found last. */
static int enter(struct walk *walk) {
  struct place *place = walk->place;
  if (place->entry.type != ENTRY_FOLDER) return ENOTDIR;
  handle inner;
  int problem = folder_open(place->folder, walk->path.data + walk->name_offset, &inner);
  if (problem) return problem;
  handle_close(&place->folder);
  place->folder = inner;
  walk->name_offset = walk->path.length + 1;
  return 0;
}

static void descend(struct walk *walk, const char *name) {
  struct place *place = walk->place;
  if (!at_anchor(walk)) {
    if (!place->problem) place->problem = enter(walk);
    buffer_append_string(&walk->path, "/");
  }
  if (!place->problem) place->problem = folder_stat(place->folder, name, &place->entry);
  char *stored = place->problem ? NULL : folder_stored_name(place->folder, name);
  if (!place->problem && !stored) place->problem = EAGAIN;
  buffer_append_string(&walk->path, stored ? stored : name);
  free(stored);
}

/* The path for the next pass: `target` as seen from the parent, and then `rest`. */
static char *detour(const struct walk *walk, const char *target, const char *rest) {
  char *parent = path_parent(buffer_string(&walk->path));
  char *start = path_from(parent, target);
  char *path = path_join(start, rest);
  free(start);
  free(parent);
  return path;
}

/* NULL, with a problem, if the link cannot be followed. */
static char *follow(struct walk *walk, const char *rest) {
  struct place *place = walk->place;
  if (walk->boundary && boundary_zone(walk->boundary, walk->path.data) == ZONE_PROTECTED)
    place->via_protected = true;
  char *target = NULL;
  const char *name = walk->path.data + walk->name_offset;
  place->problem =
      ++walk->links > MAX_LINKS ? ELOOP : folder_read_link(place->folder, name, &target);
  if (place->problem == EINVAL) place->problem = EAGAIN; /* it has just stopped being a link */
  char *path = place->problem ? NULL : detour(walk, target, rest);
  free(target);
  return path;
}

/* The path for the next pass if the anchor is another name for a folder, or else NULL. */
static char *follow_anchor(struct walk *walk, const char *rest) {
  char *target = folder_anchor_alias(walk->path.data);
  if (target && ++walk->links > MAX_LINKS) walk->place->problem = ELOOP;
  char *path = target && walk->links <= MAX_LINKS ? path_join(target, rest) : NULL;
  free(target);
  return path;
}

/* Returns the path for the next pass, or NULL when the walk is over. Cuts `path` into names. */
static char *pass(struct walk *walk, char *path) {
  struct place *place = walk->place;
  char *rest = path + syntax_anchor_length(path);
  begin_pass(walk, path, (size_t)(rest - path));
  char *aliased = follow_anchor(walk, rest);
  if (aliased) return aliased;
  for (rest += strspn(rest, "/"); *rest;) {
    char *name = rest, *end = name + strcspn(name, "/");
    rest = end + strspn(end, "/");
    *end = '\0';
    if (++walk->steps > MAX_STEPS || walk->path.length + 1 + strlen(name) > PATH_MAX_BYTES) {
      place->problem = ENAMETOOLONG;
      return NULL;
    }
    if (strcmp(name, ".") == 0) continue;
    if (strcmp(name, "..") == 0) return detour(walk, "", rest);
    descend(walk, name);
    bool is_link = !place->problem && place->entry.type == ENTRY_LINK;
    if (is_link && (*rest || walk->last_link == FOLLOW_LAST_LINK)) return follow(walk, rest);
  }
  return NULL;
}

void place_find(struct place *place, const char *absolute_path, enum last_link last_link,
                const struct boundary *boundary) {
  *place = (struct place){.folder = NO_HANDLE};
  struct walk walk = {.place = place, .boundary = boundary, .last_link = last_link};
  for (char *path = string_copy(absolute_path); path;) {
    char *next = pass(&walk, path);
    free(path);
    path = next;
  }
  place->via_link = walk.links > 0;
  bool is_anchor = at_anchor(&walk);
  place->path = buffer_take(&walk.path);
  place->name = is_anchor ? "." : place->path + walk.name_offset;
}

void place_find_escaped(struct place *place, const char *escaped, enum last_link last_link,
                        const struct boundary *boundary) {
  char *bytes = escape_decode(escaped);
  char *path = strlen(bytes) <= PATH_MAX_BYTES ? syntax_import(bytes) : NULL;
  char *absolute = path_expand(path ? path : "", boundary->root, boundary->home);
  place_find(place, absolute, last_link, boundary);
  if (!path) place->problem = strlen(bytes) > PATH_MAX_BYTES ? ENAMETOOLONG : EILSEQ;
  free(absolute);
  free(path);
  free(bytes);
}

void place_fini(struct place *place) {
  if (!place->path) return;
  handle_close(&place->folder);
  free(place->path);
  *place = (struct place){0};
}

enum zone place_zone(const struct place *place, enum zone path_zone) {
  return place->via_protected && path_zone == ZONE_OUTSIDE ? ZONE_PROTECTED : path_zone;
}

int place_open_folder(const struct place *place, handle *opened) {
  *opened = NO_HANDLE;
  return place->problem ? place->problem : folder_open(place->folder, place->name, opened);
}

int place_make_parents(struct place *place, size_t *made) {
  *made = 0;
  for (const char *slash; (slash = strchr(place->name, '/'));) {
    char *name = string_copy_n(place->name, (size_t)(slash - place->name));
    handle inner = NO_HANDLE;
    int problem = folder_make(place->folder, name);
    bool is_new = !problem;
    if (is_new) folder_sync(place->folder);
    if (is_new || problem == EEXIST) problem = folder_open(place->folder, name, &inner);
    if (problem && is_new) (void)folder_remove(place->folder, name);
    free(name);
    if (problem) return problem;
    *made = is_new ? *made + 1 : 0;
    handle_close(&place->folder);
    place->folder = inner;
    place->name = slash + 1;
  }
  return 0;
}

void place_remove_parents(struct place *place, size_t made) {
  if (made == 0) return;
  handle_close(&place->folder); /* on Windows an open folder may stay, and keep its parent */
  char *path = string_copy_n(place->path, (size_t)(place->name - place->path) - 1);
  for (bool removed = true; removed && made > 0; made--) {
    struct place parent;
    place_find(&parent, path, KEEP_LAST_LINK, NULL);
    removed = !parent.problem && strcmp(parent.path, path) == 0 &&
              !folder_remove(parent.folder, parent.name);
    free(path);
    path = path_parent(parent.path);
    place_fini(&parent);
  }
  free(path);
}

char *real_path_of(const char *absolute_path, enum last_link last_link) {
  struct place place;
  place_find(&place, absolute_path, last_link, NULL);
  char *path = string_copy(place.path);
  place_fini(&place);
  return path;
}
