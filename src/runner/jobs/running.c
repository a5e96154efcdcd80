#include "runner/jobs/running.h"

#include <stdlib.h>

#include "core/memory.h"
#include "runner/disk/disk.h"
#include "runner/jobs/store.h"
#include "runner/process/os/lockfile.h"
#include "workspace/path.h"

#define FOLDER_NAME "running"

enum { MAX_RUNNING_EACH = 16, MAX_RUNNING = 128 };

static char *mark_path(const char *store, const char *name) {
  return string_format("%s/" FOLDER_NAME "/%s", store, name);
}

/* Forgets a job that has ended. */
static bool still_runs(const char *store, const char *name) {
  char *folder = path_join(store, name), *record = job_record_path(folder);
  char *mark = mark_path(store, name);
  bool runs = lockfile_is_held(record);
  if (!runs) disk_remove(mark);
  free(mark);
  free(record);
  free(folder);
  return runs;
}

bool job_running_expect_room(const char *store, const char *conversation, struct error *error) {
  char *folder = path_join(store, FOLDER_NAME);
  bool is_there = disk_exists(folder) || disk_make_folders(folder, error);
  cJSON *names = disk_list(folder), *name;
  free(folder);
  int total = 0, own = 0;
  cJSON_ArrayForEach (name, names) {
    if (!still_runs(store, name->valuestring)) continue;
    total++;
    own += job_store_is_name(name->valuestring, conversation);
  }
  cJSON_Delete(names);

  if (own < MAX_RUNNING_EACH && total < MAX_RUNNING) return is_there;
  bool is_own = own >= MAX_RUNNING_EACH;
  return error_set_reason(error, FAIL_LIMIT, "job.limit",
                          "start a job: this %s already runs %d, which is the limit",
                          is_own ? "conversation" : "machine", is_own ? own : total);
}

void job_running_add(const char *store, const char *name) {
  char *mark = mark_path(store, name);
  disk_create(mark, "");
  free(mark);
}
