#include "runner/files/temporary.h"

#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "runner/disk/disk.h"
#include "runner/disk/os/file.h"
#include "runner/os/thread.h"
#include "runner/process/os/lockfile.h"
#include "workspace/path.h"
#include "workspace/workspace.h"

/* A note's name is this and then the temporary file's. */
static const char NOTE_PREFIX[] = "note-of";

struct temporary temporary_begin(const struct session *session, const struct place *place) {
  struct temporary temporary = {.name = file_temporary_name()};
  char *note_name = string_format("%s%s", NOTE_PREFIX, temporary.name);
  temporary.note = path_join(workspace_state_folder(session->workspace), note_name);
  free(note_name);

  temporary.lock = lockfile_take(temporary.note, &(struct error){0});
  int folder_length = (int)(strlen(place->path) - strlen(place->name));
  char *path = string_format("%.*s%s", folder_length, place->path, temporary.name);
  if (temporary.lock) (void)lockfile_append(temporary.lock, path);
  free(path);
  return temporary;
}

void temporary_end(struct temporary *temporary) {
  if (temporary->lock) lockfile_release(temporary->lock);
  disk_remove(temporary->note);
  free(temporary->note);
  free(temporary->name);
}

bool name_is_temporary(const char *name) {
  return strncmp(name, ".chatluna-", strlen(".chatluna-")) == 0 && path_ends_with(name, ".tmp");
}

/* The note is read first: its writer had the lock by then, so no holder now means none to come. */
static void add_if_abandoned(cJSON *paths, const char *state_folder, const char *note_name) {
  const char *name = note_name + strlen(NOTE_PREFIX);
  char *note = path_join(state_folder, note_name);
  struct buffer path = {0};
  disk_read(note, &path);
  if (!lockfile_is_held(note)) {
    if (*name && path_ends_with(buffer_string(&path), name))
      json_append_string(paths, buffer_string(&path));
    json_append_string(paths, note);
  }
  buffer_fini(&path);
  free(note);
}

static void remove_paths(void *paths) {
  const cJSON *path;
  cJSON_ArrayForEach (path, (cJSON *)paths) disk_remove(path->valuestring);
  cJSON_Delete(paths);
}

void temporaries_sweep(const struct session *session) {
  const char *state_folder = workspace_state_folder(session->workspace);
  cJSON *names = disk_list(state_folder), *paths = cJSON_CreateArray();
  const cJSON *name;
  cJSON_ArrayForEach (name, names) {
    if (strncmp(name->valuestring, NOTE_PREFIX, strlen(NOTE_PREFIX)) == 0)
      add_if_abandoned(paths, state_folder, name->valuestring);
  }
  cJSON_Delete(names);
  /* Half of a move may be a large tree, or lie on a disk that no longer answers. */
  if (!paths->child || !thread_start(remove_paths, paths)) cJSON_Delete(paths);
}
