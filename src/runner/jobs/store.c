#include "runner/jobs/store.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "runner/disk/disk.h"
#include "runner/os/poll.h"
#include "runner/os/system.h"
#include "runner/os/thread.h"
#include "runner/process/os/lockfile.h"
#include "workspace/listing.h"
#include "workspace/path.h"
#include "workspace/problem.h"
#include "workspace/walk.h"

enum {
  MAX_RUNNING_EACH = 16,
  MAX_RUNNING = 128,
  MAX_ENDED_EACH = 32,
  MAX_ENDED = 256,
  KEEP_ENDED_MS = 7 * 24 * 60 * 60 * 1000,
  KILL_TIMEOUT_MS = 15000,
  KILL_AGAIN_MS = 1000,
};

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

static bool is_job_name(const char *name, const char *conversation) {
  const char *dot = strchr(name, '.');
  if (!dot || !is_id(dot + 1)) return false;
  size_t length = (size_t)(dot - name);
  return !conversation || (strlen(conversation) == length && !memcmp(name, conversation, length));
}

/* Takes the record, and keeps the array in order of a time. */
static void insert_by_time(cJSON *records, cJSON *record, uint64_t (*time_of)(const cJSON *)) {
  uint64_t time = time_of(record);
  int index = 0;
  for (const cJSON *other = records->child; other && time_of(other) <= time; other = other->next)
    index++;
  cJSON_InsertItemInArray(records, index, record);
}

static uint64_t start_time(const cJSON *record) {
  return json_uint(record, "startedAt", 0);
}

static uint64_t end_time(const cJSON *record) {
  return json_uint(record, "endedAt", start_time(record));
}

cJSON *job_store_list(const char *store, const char *conversation) {
  cJSON *records = cJSON_CreateArray(), *names = disk_list(store), *name;
  cJSON_ArrayForEach (name, names) {
    if (!is_job_name(name->valuestring, conversation)) continue;
    char *folder = string_format("%s/%s", store, name->valuestring);
    struct error ignored = {0};
    cJSON *record = job_record_read(folder, &ignored);
    if (record) {
      cJSON_DeleteItemFromObjectCaseSensitive(record, "folder");
      cJSON_AddStringToObject(record, "folder", folder);
      insert_by_time(records, record, start_time);
    }
    free(folder);
  }
  cJSON_Delete(names);
  return records;
}

static bool belongs_to(const cJSON *record, const char *conversation) {
  return strcmp(json_string(record, "conversation", ""), conversation) == 0;
}

static int count_of(const cJSON *records, const char *conversation) {
  int count = 0;
  const cJSON *record;
  cJSON_ArrayForEach (record, records) count += belongs_to(record, conversation);
  return count;
}

/* Moves the jobs that have ended to a new array, in the order that they ended. */
static cJSON *take_ended(cJSON *records) {
  cJSON *ended = cJSON_CreateArray();
  for (cJSON *record = records->child, *next; record; record = next) {
    next = record->next;
    if (!job_is_running(record))
      insert_by_time(ended, cJSON_DetachItemViaPointer(records, record), end_time);
  }
  return ended;
}

static void remove_old(const cJSON *ended, const char *conversation) {
  int total = cJSON_GetArraySize(ended), own = count_of(ended, conversation);
  uint64_t now = clock_wall_ms();
  const cJSON *record;
  cJSON_ArrayForEach (record, ended) {
    bool is_own = belongs_to(record, conversation);
    bool is_surplus = total > MAX_ENDED || (is_own && own > MAX_ENDED_EACH);
    if (!is_surplus && end_time(record) + KEEP_ENDED_MS > now) continue;
    disk_remove(json_string(record, "folder", ""));
    total--;
    own -= is_own;
  }
}

bool job_store_make_room(const char *store, const char *conversation, struct error *error) {
  cJSON *running = job_store_list(store, NULL);
  cJSON *ended = take_ended(running);
  remove_old(ended, conversation);
  int total = cJSON_GetArraySize(running), own = count_of(running, conversation);
  cJSON_Delete(running);
  cJSON_Delete(ended);

  if (own < MAX_RUNNING_EACH && total < MAX_RUNNING) return true;
  bool is_own = own >= MAX_RUNNING_EACH;
  return error_set_reason(error, FAIL_LIMIT, "job.limit",
                          "start a job: this %s already runs %d, which is the limit",
                          is_own ? "conversation" : "machine", is_own ? own : total);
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
  struct place place;
  struct listing listing = {0};
  handle folder;
  place_find(&place, store, KEEP_LAST_LINK, NULL);
  int problem = place_open_folder(&place, &folder);
  if (!problem) problem = listing_read(&listing, folder);
  bool listed = !problem || problem == ENOENT ||
                problem_report(&(struct subject){"list the jobs in", store, error}, problem);
  for (size_t i = 0; listed && i < listing.count; i++) {
    const char *name = listing.names[i];
    if (is_job_name(name, conversation) && runs_unlisted(store, name))
      listed =
          error_set(error, FAIL_UNSUPPORTED,
                    "read the job %s: it runs, but its record is damaged or of a newer version",
                    strchr(name, '.') + 1);
  }
  listing_fini(&listing);
  handle_close(&folder);
  place_fini(&place);
  return listed;
}
