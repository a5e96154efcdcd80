#include "runner/jobs/methods.h"

#include <stdlib.h>

#include "runner/baseline/baselines.h"
#include "runner/jobs/changes.h"
#include "runner/jobs/log.h"
#include "runner/jobs/store.h"
#include "workspace/utf8.h"

static cJSON *list_requested(const struct request *request) {
  bool all = json_bool(request->params, "all", false);
  return job_store_list(request->session->job_store, all ? NULL : request->conversation);
}

static bool with_job(struct request *request, bool (*act)(struct request *, const char *folder)) {
  const char *id = json_string(request->params, "id", "");
  char *folder =
      job_store_find(request->session->job_store, request->conversation, id, &request->error);
  bool done = folder && act(request, folder);
  free(folder);
  return done;
}

bool method_job_list(struct request *request) {
  cJSON *records = list_requested(request);
  bool written = true;
  for (const cJSON *record = records->child; record && written; record = record->next) {
    cJSON *line = cJSON_CreateObject();
    job_copy_info(line, record);
    cJSON_AddStringToObject(line, "conversation", json_string(record, "conversation", ""));
    written = request_write_json_line(request, line);
  }
  cJSON_Delete(records);
  return written;
}

bool method_job_count(struct request *request) {
  cJSON *records = job_store_list(request->session->job_store, NULL), *record;
  int running = 0;
  cJSON_ArrayForEach (record, records) running += job_is_running(record);
  cJSON_Delete(records);
  cJSON_AddNumberToObject(request->reply, "running", running);
  return true;
}

/* The rest of the character is still to come, and the next cursor should not split it. */
static void hold_back_unfinished_character(struct excerpt *log) {
  if (log->omitted > 0) {
    log->tail_length -= utf8_unfinished_length(log->tail, log->tail_length);
    return;
  }
  /* With no gap, the tail follows the head in memory. */
  size_t length = log->head_length + log->tail_length;
  length -= utf8_unfinished_length(log->head, length);
  log->head_length = size_min(log->head_length, length);
  log->tail_length = length - log->head_length;
}

/* Output that a full disk kept out of the log becomes its gap, or it would pass for silence. */
static void omit_unsaved(struct excerpt *log, uint64_t output_bytes) {
  if (output_bytes <= log->head_length + log->omitted + log->tail_length) return;
  if (log->omitted == 0) log->head_length += log->tail_length;
  log->tail_length = 0;
  log->omitted = output_bytes - log->head_length;
}

static void add_last_changes(struct request *request, const cJSON *record, const char *folder) {
  job_await_changes(request, record);
  job_record_add_changes(folder, request->reply);
}

static bool send_changes(struct request *request, const char *folder) {
  cJSON *record = job_record_read(folder, &request->error);
  if (!record) return false;
  if (!job_is_running(record)) {
    add_last_changes(request, record, folder);
  } else if (!baselines_split_job(request, json_string(record, "id", ""),
                                  json_bool(record, "confined", false))) {
    /* Its activity has expired, or it had none. */
    job_record_add_changes(folder, request->reply);
    job_record_set_changes(folder, NULL);
  }
  cJSON_Delete(record);
  return request_check(request);
}

bool method_job_changes(struct request *request) {
  return with_job(request, send_changes);
}

static bool send_output(struct request *request, const char *folder) {
  /* The state comes first: the log of a job that has ended is complete. */
  cJSON *record = job_record_read(folder, &request->error);
  if (!record) return false;
  bool running = job_is_running(record);
  if (!running) add_last_changes(request, record, folder);
  uint64_t output_bytes = json_uint(record, "outputBytes", 0);
  cJSON_Delete(record);

  struct buffer file = {0}, output = {0};
  struct excerpt log = job_log_read(folder, &file);
  if (running) hold_back_unfinished_character(&log);
  omit_unsaved(&log, output_bytes);
  uint64_t end = log.head_length + log.omitted + log.tail_length;
  excerpt_skip(&log, json_uint(request->params, "cursor", 0));
  excerpt_export(log, &output, request->reply);
  cJSON_AddNumberToObject(request->reply, "cursor", (double)end);
  cJSON_AddBoolToObject(request->reply, "running", running);

  bool written = request_write(request, buffer_string(&output), output.length);
  buffer_fini(&output);
  buffer_fini(&file);
  return written;
}

bool method_job_output(struct request *request) {
  return with_job(request, send_output);
}

static bool kill_job(struct request *request, const char *folder) {
  cJSON *record = job_record_read(folder, &request->error);
  bool ended = record && (!job_is_running(record) || job_kill(folder, &request->error));
  if (ended) job_await_changes(request, record);
  cJSON_Delete(record);
  return ended;
}

bool method_job_kill(struct request *request) {
  return with_job(request, kill_job);
}

static bool release_job(struct request *request, const char *folder) {
  cJSON *record = job_record_read(folder, &request->error);
  if (!record) return false;
  if (!job_is_running(record))
    error_set_reason(&request->error, FAIL_INVALID, "job.ended", "release the job: it has ended");
  else if (!job_record_set_released(folder))
    error_set(&request->error, FAIL_IO, "release the job: cannot write in %s", folder);
  else
    job_await_changes(request, record); /* which ends their recording */
  cJSON_Delete(record);
  return !request->error.code && request_check(request);
}

bool method_job_release(struct request *request) {
  return with_job(request, release_job);
}

static bool is_to_end(const struct request *request, const cJSON *record) {
  return job_is_running(record) &&
         (!json_bool(record, "released", false) || json_bool(request->params, "released", false));
}

bool method_job_kill_all(struct request *request) {
  cJSON *records = list_requested(request), *record;
  cJSON_ArrayForEach (record, records)
    if (is_to_end(request, record)) job_begin_kill(json_string(record, "folder", ""));
  bool killed = true;
  cJSON_ArrayForEach (record, records)
    if (is_to_end(request, record)) killed &= kill_job(request, json_string(record, "folder", ""));
  cJSON_Delete(records);
  bool all = json_bool(request->params, "all", false);
  return killed && job_store_expect_all_listed(request->session->job_store,
                                               all ? NULL : request->conversation, &request->error);
}
