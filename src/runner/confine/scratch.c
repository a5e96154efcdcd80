#include "runner/confine/scratch.h"

#include <stdlib.h>

#include "core/memory.h"
#include "runner/commands/disk.h"
#include "runner/files/os/file.h"
#include "runner/jobs/os/stamp.h"
#include "workspace/path.h"
#include "workspace/walk.h"

enum { KEEP_UNUSED_SECONDS = 30 * 24 * 60 * 60 };

static int64_t now_seconds(void) {
  return (int64_t)(stamp_time_ms() / 1000);
}

char *scratch_use(const char *state_folder, const char *conversation) {
  char *path = string_format("%s/scratch/%s", state_folder, conversation);
  struct place place;
  place_find(&place, path, KEEP_LAST_LINK, NULL);
  if (!place.problem)
    file_set_modified(place.folder, place.name, (struct moment){.seconds = now_seconds()});
  place_fini(&place);
  return path;
}

void scratch_remove_unused(const char *state_folder) {
  char *all = path_join(state_folder, "scratch");
  cJSON *names = disk_list(all), *name;
  cJSON_ArrayForEach (name, names) {
    char *path = path_join(all, name->valuestring);
    struct place place;
    place_find(&place, path, KEEP_LAST_LINK, NULL);
    if (!place.problem && place.entry.modified.seconds + KEEP_UNUSED_SECONDS < now_seconds())
      disk_remove(path);
    place_fini(&place);
    free(path);
  }
  cJSON_Delete(names);
  free(all);
}
