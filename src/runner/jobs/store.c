#include "runner/jobs/store.h"

#include <errno.h>
#include <inttypes.h>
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
    if (!is_job_name(name->valuestring, conversation)) continue;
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

static int list_store(const char *store, struct listing *listing) {
  struct place place;
  handle folder;
  place_find(&place, store, KEEP_LAST_LINK, NULL);
  int problem = place_open_folder(&place, &folder);
  if (!problem) problem = listing_read(listing, folder);
  handle_close(&folder);
  place_fini(&place);
  return problem;
}

struct ended_job {
  const char *name; /* NULL once it is removed */
  uint64_t ended_ms;
  bool is_own;
  bool is_lost; /* it recorded no ending, so it is judged again each time */
};

/* Their names point into a buffer or a listing. */
struct ended_jobs {
  struct ended_job *items;
  size_t count;
};

static int compare_name(const void *name, const void *job) {
  return strcmp(name, ((const struct ended_job *)job)->name);
}

/* An ending never changes, so the index spares a new job from reading every record. It has a line
 * `<time> <name>` for each, in the order of the names. A job that it lacks is simply read. */
static struct ended_jobs read_index(const char *path, struct buffer *text) {
  struct buffer jobs = {0};
  disk_read(path, text);
  for (char *line = text->data, *end, *name; line && (end = strchr(line, '\n')); line = end + 1) {
    *end = '\0';
    uint64_t ended_ms = strtoull(line, &name, 10);
    struct ended_job job = {.name = name + 1, .ended_ms = ended_ms};
    if (ended_ms > 0 && *name == ' ') buffer_append(&jobs, &job, sizeof job);
  }
  return (struct ended_jobs){(void *)jobs.data, jobs.length / sizeof(struct ended_job)};
}

/* Not by a replacing rename, for which ext4 would wait on the disk. */
static void write_index(const char *path, const struct ended_jobs *ended) {
  struct buffer text = {0};
  for (const struct ended_job *job = ended->items; job < ended->items + ended->count; job++)
    if (job->name && !job->is_lost)
      buffer_printf(&text, "%" PRIu64 " %s\n", job->ended_ms, job->name);
  disk_remove(path);
  if (text.length > 0) disk_create(path, text.data);
  buffer_fini(&text);
}

/* Adds the job to `ended` if it has ended, and returns whether it runs. */
static bool sort_job(const char *store, struct ended_job job, const struct ended_jobs *index,
                     struct ended_jobs *ended) {
  const struct ended_job *known =
      index->count ? bsearch(job.name, index->items, index->count, sizeof job, compare_name) : NULL;
  if (known) {
    job.ended_ms = known->ended_ms;
    ended->items[ended->count++] = job;
    return false;
  }
  char *folder = path_join(store, job.name);
  cJSON *record = job_record_read(folder, &(struct error){0});
  bool runs = job_is_running(record);
  job.ended_ms = json_uint(record, "endedAt", start_time(record));
  job.is_lost = !json_member(record, "endedAt");
  if (record && !runs) ended->items[ended->count++] = job;
  cJSON_Delete(record);
  free(folder);
  return runs;
}

/* The oldest job that is too old or one too many, or NULL. */
static struct ended_job *find_surplus(const struct ended_jobs *ended, uint64_t now) {
  struct ended_job *oldest = NULL, *oldest_own = NULL;
  int total = 0, own = 0;
  for (struct ended_job *job = ended->items; job < ended->items + ended->count; job++) {
    if (!job->name) continue;
    total++;
    own += job->is_own;
    if (!oldest || job->ended_ms < oldest->ended_ms) oldest = job;
    if (job->is_own && (!oldest_own || job->ended_ms < oldest_own->ended_ms)) oldest_own = job;
  }
  if (oldest && oldest->ended_ms + KEEP_ENDED_MS <= now) return oldest;
  if (own > MAX_ENDED_EACH) return oldest_own;
  return total > MAX_ENDED ? oldest : NULL;
}

static void remove_old(const char *store, const struct ended_jobs *ended) {
  uint64_t now = clock_wall_ms();
  for (struct ended_job *job; (job = find_surplus(ended, now)); job->name = NULL) {
    char *folder = path_join(store, job->name);
    disk_remove(folder);
    free(folder);
  }
}

bool job_store_make_room(const char *store, const char *conversation, struct error *error) {
  char *index_path = path_join(store, "ended");
  struct buffer index_text = {0};
  struct listing listing = {0};
  (void)list_store(store, &listing); /* if it cannot be listed, adding the job says why */
  struct ended_jobs index = read_index(index_path, &index_text);
  struct ended_jobs ended = {.items = memory_alloc(listing.count * sizeof *ended.items)};
  int total = 0, own = 0;
  for (size_t i = 0; i < listing.count; i++) {
    const char *name = listing.names[i];
    struct ended_job job = {.name = name, .is_own = is_job_name(name, conversation)};
    if (!is_job_name(name, NULL) || !sort_job(store, job, &index, &ended)) continue;
    total++;
    own += job.is_own;
  }
  remove_old(store, &ended);
  write_index(index_path, &ended);
  free(ended.items);
  free(index.items);
  listing_fini(&listing);
  buffer_fini(&index_text);
  free(index_path);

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
  struct listing listing = {0};
  int problem = list_store(store, &listing);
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
  return listed;
}
