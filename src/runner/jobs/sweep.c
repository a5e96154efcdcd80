#include "runner/jobs/sweep.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "runner/disk/disk.h"
#include "runner/jobs/running.h"
#include "runner/jobs/store.h"
#include "runner/os/system.h"
#include "workspace/path.h"

enum { MAX_ENDED_EACH = 32, MAX_ENDED = 256, KEEP_ENDED_MS = 7 * 24 * 60 * 60 * 1000 };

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

/* An ending never changes, so the index spares a sweep from reading every record. It has a line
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
  job.ended_ms = json_uint(record, "endedAt", json_uint(record, "startedAt", 0));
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

void job_sweep(const char *store, const char *conversation, const char *own_name) {
  char *index_path = path_join(store, "ended");
  struct buffer index_text = {0};
  struct listing listing = {0};
  (void)job_store_read_names(store, &listing); /* the next sweep makes up for what it misses */
  struct ended_jobs index = read_index(index_path, &index_text);
  struct ended_jobs ended = {.items = memory_alloc(listing.count * sizeof *ended.items)};
  for (size_t i = 0; i < listing.count; i++) {
    const char *name = listing.names[i];
    /* Reading our own record would let go of its lock. */
    if (!job_store_is_name(name, NULL) || strcmp(name, own_name) == 0) continue;
    struct ended_job job = {.name = name, .is_own = job_store_is_name(name, conversation)};
    if (sort_job(store, job, &index, &ended)) job_running_add(store, name);
  }
  remove_old(store, &ended);
  write_index(index_path, &ended);
  free(ended.items);
  free(index.items);
  listing_fini(&listing);
  buffer_fini(&index_text);
  free(index_path);
}
