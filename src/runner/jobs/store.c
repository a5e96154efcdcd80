#include "runner/jobs/store.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "runner/disk/disk.h"
#include "runner/os/poll.h"
#include "runner/os/thread.h"
#include "runner/process/os/lockfile.h"
#include "workspace/path.h"
#include "workspace/problem.h"
#include "workspace/walk.h"

enum { KILL_TIMEOUT_MS = 15000, KILL_AGAIN_MS = 1000 };

char *job_store_folder(const char *store, const char *conversation, const char *id) {
  return string_format("%s/%s.%s", store, conversation, id);
}

static bool is_id(const char *text) {
  return strlen(text) == JOB_ID_LENGTH && strspn(text, "0123456789abcdef") == JOB_ID_LENGTH;
}

char *job_store_find(const char *store, const char *conversation, const char *id,
                     struct error *error) {
  char *folder = is_id(id) ? job_store_folder(store, conversation, id) : NULL;
  if (folder && disk_exists(folder)) return folder;
  free(folder);
  error_set(error, FAIL_NOT_FOUND, "find the job %s: this conversation has no such job",
            is_id(id) ? id : "by that id");
  return NULL;
}

bool job_store_is_name(const char *name, const char *conversation) {
  const char *dot = strchr(name, '.');
  if (!dot || !is_id(dot + 1)) return false;
  size_t length = (size_t)(dot - name);
  return !conversation || (strlen(conversation) == length && !memcmp(name, conversation, length));
}

static uint64_t start_time(const cJSON *record) {
  return json_uint(record, "startedAt", 0);
}

/* Takes the record. */
static void insert_by_start(cJSON *records, cJSON *record) {
  uint64_t time = start_time(record);
  int index = 0;
  for (const cJSON *other = records->child; other && start_time(other) <= time; other = other->next)
    index++;
  cJSON_InsertItemInArray(records, index, record);
}

cJSON *job_store_list(const char *store, const char *conversation) {
  cJSON *records = cJSON_CreateArray(), *names = disk_list(store), *name;
  cJSON_ArrayForEach (name, names) {
    if (!job_store_is_name(name->valuestring, conversation)) continue;
    char *folder = string_format("%s/%s", store, name->valuestring);
    struct error ignored = {0};
    cJSON *record = job_record_read(folder, &ignored);
    if (record) {
      cJSON_DeleteItemFromObjectCaseSensitive(record, "folder");
      cJSON_AddStringToObject(record, "folder", folder);
      insert_by_start(records, record);
    }
    free(folder);
  }
  cJSON_Delete(names);
  return records;
}

int job_store_read_names(const char *store, struct listing *listing) {
  struct place place;
  handle folder;
  place_find(&place, store, KEEP_LAST_LINK, NULL);
  int problem = place_open_folder(&place, &folder);
  if (!problem) problem = listing_read(listing, folder);
  handle_close(&folder);
  place_fini(&place);
  return problem;
}

void job_begin_kill(const char *folder) {
  char *path = job_record_path(folder);
  lockfile_stop_holder(path);
  free(path);
}

static bool expect_no_survivors(const char *folder, struct error *error) {
  /* A record that has gone since says nothing either way. */
  cJSON *record = job_record_read(folder, &(struct error){0});
  bool has_survivors = json_bool(record, "survivors", false);
  cJSON_Delete(record);
  return !has_survivors ||
         error_set(
             error, FAIL_IO,
             "kill the job: some of its processes are another user's or are stuck, and still run");
}

/* A supervisor keeps its lock until the last process is gone and the ending is recorded. */
bool job_kill(const char *folder, struct error *error) {
  char *path = job_record_path(folder);
  struct lockfile_watch *watch = lockfile_watch_new(path);
  uint64_t deadline = clock_now_ms() + KILL_TIMEOUT_MS, within_ms;
  struct waited release = {.events = WAIT_READ};
  bool running;
  while ((running = lockfile_watch_is_held(watch, &release.handle, &within_ms)) &&
         clock_now_ms() < deadline) {
    lockfile_stop_holder(path);
    poll_handles(&release, release.handle == NO_HANDLE ? 0 : 1,
                 within_ms < KILL_AGAIN_MS ? within_ms : KILL_AGAIN_MS);
  }
  lockfile_watch_free(watch);
  free(path);
  return running ? error_set(error, FAIL_TIMEOUT, "kill the job: its supervisor does not answer")
                 : expect_no_survivors(folder, error);
}

static bool runs_unlisted(const char *store, const char *name) {
  char *folder = path_join(store, name), *path = job_record_path(folder);
  cJSON *record = job_record_read(folder, &(struct error){0});
  bool runs = !record && lockfile_is_held(path);
  cJSON_Delete(record);
  free(path);
  free(folder);
  return runs;
}

bool job_store_expect_all_listed(const char *store, const char *conversation, struct error *error) {
  struct listing listing = {0};
  int problem = job_store_read_names(store, &listing);
  bool listed = !problem || problem == ENOENT ||
                problem_report(&(struct subject){"list the jobs in", store, error}, problem);
  for (size_t i = 0; listed && i < listing.count; i++) {
    const char *name = listing.names[i];
    if (job_store_is_name(name, conversation) && runs_unlisted(store, name))
      listed =
          error_set(error, FAIL_UNSUPPORTED,
                    "read the job %s: it runs, but its record is damaged or of a newer version",
                    strchr(name, '.') + 1);
  }
  listing_fini(&listing);
  return listed;
}
