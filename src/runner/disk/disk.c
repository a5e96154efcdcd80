#include "runner/disk/disk.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "runner/disk/os/file.h"
#include "runner/disk/recursive.h"
#include "workspace/path.h"
#include "workspace/problem.h"
#include "workspace/walk.h"

enum { MIN_READ_BYTES = 4096 };

static struct place find(const char *path) {
  struct place place;
  place_find(&place, path, KEEP_LAST_LINK, NULL);
  return place;
}

static bool has_parent(const struct place *place) {
  return !place->problem || (place->problem == ENOENT && path_is_name(place->name));
}

bool disk_exists(const char *path) {
  return !folder_stat(NO_HANDLE, path, &(struct entry){0});
}

bool disk_make_folders(const char *path, struct error *error) {
  struct place place = find(path);
  size_t made;
  int problem = place.problem == ENOENT ? place_make_parents(&place, &made) : place.problem;
  if (!problem) problem = folder_make(place.folder, place.name);
  place_fini(&place);
  return !problem || problem == EEXIST ||
         problem_report(&(struct subject){"create", path, error}, problem);
}

static bool add_name(void *names, const char *name, enum entry_type type) {
  (void)type;
  json_append_string(names, name);
  return true;
}

cJSON *disk_list(const char *folder) {
  cJSON *names = cJSON_CreateArray();
  struct place place = find(folder);
  handle opened;
  if (!place_open_folder(&place, &opened)) {
    (void)folder_each(opened, add_name, names);
    handle_close(&opened);
  }
  place_fini(&place);
  return names;
}

void disk_remove(const char *path) {
  struct place place = find(path);
  if (!place.problem) (void)remove_own_tree(place.folder, place.name);
  place_fini(&place);
}

handle disk_open(const char *path) {
  struct place place = find(path);
  handle file = NO_HANDLE;
  if (!place.problem && file_open(place.folder, place.name, &file)) handle_close(&file);
  place_fini(&place);
  return file;
}

void disk_read(const char *path, struct buffer *contents) {
  struct place place = find(path);
  handle file = NO_HANDLE;
  bool more = !place.problem && !file_open(place.folder, place.name, &file);
  for (size_t offset = 0, length = 0; more; offset += length) {
    size_t wanted = MIN_READ_BYTES + (size_t)place.entry.size;
    if (file_read(file, offset, buffer_reserve(contents, wanted), wanted, &length)) length = 0;
    buffer_truncate(contents, contents->length + length);
    more = length == wanted;
  }
  handle_close(&file);
  place_fini(&place);
}

/* Leaves nothing behind if it fails. */
static handle create_in(handle folder, const char *name, const char *bytes, size_t length) {
  handle file;
  if (file_create(folder, name, false, &file)) return NO_HANDLE;
  if (file_write(file, bytes, length)) {
    handle_close(&file);
    (void)file_remove(folder, name);
  }
  return file;
}

void disk_create(const char *path, const char *text) {
  struct place place = find(path);
  handle file = NO_HANDLE;
  if (has_parent(&place)) file = create_in(place.folder, place.name, text, strlen(text));
  handle_close(&file);
  place_fini(&place);
}

handle disk_replace(const char *path, const struct buffer *contents) {
  struct place place = find(path);
  char *draft = string_format("%s.new", place.name);
  handle file = NO_HANDLE;
  if (has_parent(&place)) file = create_in(place.folder, draft, contents->data, contents->length);
  if (file != NO_HANDLE &&
      file_rename(place.folder, draft, place.folder, place.name, RENAME_REPLACING)) {
    handle_close(&file);
    (void)file_remove(place.folder, draft);
  }
  free(draft);
  place_fini(&place);
  return file;
}
