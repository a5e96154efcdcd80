#include "runner/jobs/wait.h"

#include <stdlib.h>

#include "runner/baseline/baselines.h"
#include "runner/jobs/changes.h"
#include "runner/jobs/store.h"
#include "runner/process/os/lockfile.h"

struct waiting {
  char *folder;
  struct lockfile_watch *watch;
  bool has_read_record;
};

/* While the job runs, this also has the stream wait for its end. */
static bool job_runs(struct stream *stream, struct lockfile_watch *watch) {
  handle release;
  uint64_t within_ms;
  if (!lockfile_watch_is_held(watch, &release, &within_ms)) return false;
  stream_wait(stream, release, WAIT_READ);
  stream_wait_ms(stream, within_ms);
  return true;
}

static bool waiting_open(struct stream *stream) {
  struct waiting *self = stream->state;
  struct request *request = &stream->request;
  self->folder = job_store_find(request->session->job_store, request->conversation,
                                json_string(request->params, "id", ""), &request->error);
  if (!self->folder) return false;
  char *path = job_record_path(self->folder);
  self->watch = lockfile_watch_new(path);
  free(path);
  return true;
}

/* The first step reads the record in any case, so that one that cannot be read fails at once. */
static bool waiting_step(struct stream *stream) {
  struct waiting *self = stream->state;
  bool runs = job_runs(stream, self->watch);
  if (runs && self->has_read_record) return true;
  self->has_read_record = true;
  cJSON *record = job_record_read(self->folder, &stream->request.error);
  runs = runs && job_is_running(record);
  bool waits = runs;
  if (record && !runs) {
    waits = !baselines_is_job_settled(&stream->request, json_string(record, "id", ""));
    if (waits) {
      stream_wait_ms(stream, JOB_SETTLE_POLL_MS);
    } else {
      job_record_add_changes(self->folder, record);
      job_copy_info(stream->request.reply, record);
    }
  }
  cJSON_Delete(record);
  return waits;
}

static void waiting_close(struct stream *stream) {
  struct waiting *self = stream->state;
  lockfile_watch_free(self->watch);
  free(self->folder);
}

const struct stream_type stream_job_wait = {sizeof(struct waiting), waiting_open, waiting_step,
                                            waiting_close};
