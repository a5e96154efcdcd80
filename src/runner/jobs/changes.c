#include "runner/jobs/changes.h"

#include <stdlib.h>

#include "runner/jobs/store.h"
#include "runner/os/thread.h"

static char *find(const struct session *session, const char *conversation, const char *id) {
  return job_store_find(session->job_store, conversation, id, &(struct error){0});
}

static bool is_running(const struct session *session, const char *conversation, const char *id,
                       uint64_t *ended_ms) {
  char *folder = find(session, conversation, id);
  cJSON *record = folder ? job_record_read(folder, &(struct error){0}) : NULL;
  bool runs = job_is_running(record);
  *ended_ms = json_uint(record, "endedAt", *ended_ms);
  cJSON_Delete(record);
  free(folder);
  return runs;
}

static void save_changes(const struct session *session, const char *conversation, const char *id,
                         const cJSON *changes) {
  char *folder = find(session, conversation, id);
  if (folder) job_record_set_changes(folder, changes);
  free(folder);
}

const struct job_hooks job_hooks = {is_running, save_changes};

void job_await_changes(struct request *request, const cJSON *record) {
  const char *id = json_string(record, "id", "");
  while (!baselines_is_job_settled(request, id) && !request_is_cancelled(request))
    thread_sleep(JOB_SETTLE_POLL_MS);
}
