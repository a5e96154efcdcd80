#include "runner/undo/location.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "runner/disk/disk.h"
#include "runner/disk/os/file.h"
#include "runner/undo/journal.h"
#include "workspace/escape.h"
#include "workspace/os/syntax.h"
#include "workspace/os/user.h"
#include "workspace/path.h"
#include "workspace/walk.h"

static const char NOTE[] = "undo.json", IN_STATE[] = "undo";

static const char *last_name(const char *real_path) {
  return strrchr(real_path, '/') + 1;
}

static char *outer_name(void) {
  char *tag = user_tag(), *name = string_format(".chatluna-environment-undo-%s", tag);
  free(tag);
  return name;
}

/* The folder itself, or the deepest one above it that exists. */
static handle open_nearest(const char *path) {
  struct place place;
  place_find(&place, path, KEEP_LAST_LINK, NULL);
  handle folder;
  if (place_open_folder(&place, &folder) && place.folder != NO_HANDLE)
    (void)folder_open(place.folder, ".", &folder);
  place_fini(&place);
  return folder;
}

/* Only trying tells: many disks accept a mode and ignore it. */
static bool can_hold_private_folder(handle folder, const char *name) {
  bool existed = !folder_stat(folder, name, &(struct entry){0});
  bool can = !folder_make_private(folder, name);
  if (!existed) (void)folder_remove(folder, name);
  return can;
}

/* The highest folder is the least likely to be in another machine's workspace. */
static char *find_folder_above(const char *root, handle workspace, const char *name) {
  for (size_t length = syntax_anchor_length(root); root[length];) {
    char *path = string_copy_n(root, length);
    handle folder = open_nearest(path);
    bool fits = folders_share_mount(workspace, folder) && disk_exists(path) &&
                can_hold_private_folder(folder, name);
    handle_close(&folder);
    char *outer = fits ? path_join(path, name) : NULL;
    free(path);
    if (outer) return outer;
    length += 1 + strcspn(root + length + 1, "/");
  }
  return NULL;
}

struct location location_choose(const char *state_folder, const char *real_root) {
  handle workspace = open_nearest(real_root), state = open_nearest(state_folder);
  bool is_state_near = folders_share_mount(workspace, state);
  char *name = outer_name();
  char *outer = is_state_near ? NULL : find_folder_above(real_root, workspace, name);
  struct location location = {.folder = outer ? path_join(outer, last_name(state_folder))
                                              : path_join(state_folder, IN_STATE),
                              .is_near = is_state_near || outer};
  free(outer);
  free(name);
  handle_close(&state);
  handle_close(&workspace);
  return location;
}

int location_open(const char *folder, bool creates, handle *opened) {
  *opened = NO_HANDLE;
  if (!creates && !disk_exists(folder)) return ENOENT;
  char *outer_path = path_parent(folder);
  struct place place;
  place_find(&place, outer_path, KEEP_LAST_LINK, NULL);
  handle outer = NO_HANDLE;
  bool has_parent = strcmp(place.path, outer_path) == 0 && path_is_name(place.name);
  int problem = has_parent ? folder_make_private(place.folder, place.name) : ENOENT;
  if (!problem) problem = folder_open(place.folder, place.name, &outer);
  if (!problem) problem = folder_make_private(outer, last_name(folder));
  if (!problem) problem = folder_open(outer, last_name(folder), opened);
  handle_close(&outer);
  place_fini(&place);
  free(outer_path);
  return problem;
}

void location_remove(const char *state_folder, const char *folder) {
  handle store;
  int problem = location_open(folder, false, &store);
  handle_close(&store);
  if (!problem) disk_remove(folder);
  char *outer = path_parent(folder), *note = path_join(state_folder, NOTE);
  struct place place;
  place_find(&place, outer, KEEP_LAST_LINK, NULL);
  if (!problem && !place.problem && strcmp(outer, state_folder) != 0)
    (void)folder_remove(place.folder, place.name);
  if (!disk_exists(folder)) disk_remove(note);
  place_fini(&place);
  free(note);
  free(outer);
}

static bool can_be_store(const char *state_folder, const char *folder) {
  if (syntax_anchor_length(folder) == 0 || strlen(folder) > PATH_MAX_BYTES) return false;
  char *name = outer_name(), *end = string_format("/%s/%s", name, last_name(state_folder));
  char *in_state = path_join(state_folder, IN_STATE);
  bool can = strcmp(folder, in_state) == 0 || path_ends_with(folder, end);
  free(in_state);
  free(end);
  free(name);
  return can;
}

static struct location_note read_note(const char *state_folder) {
  char *path = path_join(state_folder, NOTE);
  struct buffer text = {0};
  if (disk_exists(path)) disk_read(path, &text);
  cJSON *json = cJSON_Parse(buffer_string(&text));
  struct location_note note = {escape_decode(json_string(json, "folder", "")),
                               json_uint(json, "keepUntil", UINT64_MAX)};
  if (json_uint(json, "format", 0) != UNDO_FORMAT || !can_be_store(state_folder, note.folder)) {
    free(note.folder);
    note.folder = NULL;
  }
  cJSON_Delete(json);
  buffer_fini(&text);
  free(path);
  return note;
}

void location_write_note(const char *state_folder, const struct location_note *note) {
  struct location_note old = read_note(state_folder);
  if (old.folder && strcmp(old.folder, note->folder) != 0)
    location_remove(state_folder, old.folder);
  free(old.folder);

  cJSON *json = cJSON_CreateObject();
  cJSON_AddNumberToObject(json, "format", UNDO_FORMAT);
  escape_add(json, "folder", note->folder);
  cJSON_AddNumberToObject(json, "keepUntil", (double)note->keep_until_ms);
  char *text = json_print(json), *path = path_join(state_folder, NOTE);
  char *draft = string_format("%s.new", path);
  disk_remove(draft);
  handle file = disk_replace(path, &(struct buffer){.data = text, .length = strlen(text)});
  handle_close(&file);
  free(draft);
  free(path);
  free(text);
  cJSON_Delete(json);
}

void location_each_note(const char *state_folder, note_visitor *visit, void *context) {
  char *states = path_parent(state_folder);
  cJSON *scopes = disk_list(states);
  const cJSON *scope;
  cJSON_ArrayForEach (scope, scopes) {
    char *folder = path_join(states, scope->valuestring);
    struct location_note note = read_note(folder);
    if (note.folder) visit(context, folder, &note);
    free(note.folder);
    free(folder);
  }
  cJSON_Delete(scopes);
  free(states);
}
