#include "runner/commands/process_limit.h"

#include <stdlib.h>

#include "core/memory.h"
#include "runner/commands/commands.h"
#include "runner/commands/os/cgroup.h"
#include "runner/jobs/store.h"
#include "runner/os/thread.h"
#include "runner/process/os/lockfile.h"

enum {
  NEEDED_PROCESSES = 8, /* for a supervisor, a shell and a pipeline */
  GUILTY_SHARE = 4,     /* a job with less than a quarter of the table is not the cause */
  LOOKS = 10,
  LOOK_INTERVAL_MS = 10,
};

static size_t count_processes(const cJSON *record) {
  char *path = job_record_path(json_string(record, "folder", ""));
  size_t count = job_is_running(record) ? lockfile_count_processes(path) : 0;
  free(path);
  return count;
}

static char *kill_largest_job(const struct session *session, uint64_t table_size) {
  cJSON *records = job_store_list(session->job_store, NULL);
  const cJSON *record, *largest = NULL;
  size_t most = (size_t)(table_size / GUILTY_SHARE);
  cJSON_ArrayForEach (record, records) {
    size_t count = count_processes(record);
    if (count <= most) continue;
    most = count;
    largest = record;
  }
  bool killed = largest && job_kill(json_string(largest, "folder", ""), &(struct error){0});
  char *id = killed ? string_copy(json_string(largest, "id", "")) : NULL;
  cJSON_Delete(records);
  return id;
}

static bool is_nearly_full(struct cgroup_pids table) {
  return table.used + NEEDED_PROCESSES > table.size;
}

/* A live fork bomb's size swings, so one look can miss it. It shows in forks that keep failing. */
static char *catch_fork_bomb(const struct session *session, uint64_t refusals) {
  const struct commands *commands = session->commands;
  char *id = NULL;
  for (int look = 0; look < LOOKS && !id; look++) {
    thread_sleep(LOOK_INTERVAL_MS);
    struct cgroup_pids table = cgroup_read_pids(commands->cgroup);
    if (is_nearly_full(table) || cgroup_read_events(commands->cgroup).refused_forks > refusals)
      id = kill_largest_job(session, table.size);
  }
  return id;
}

char *process_limit_make_room(const struct session *session, bool refused) {
  struct commands *commands = session->commands;
  struct cgroup_pids table = cgroup_read_pids(commands->cgroup);
  if (table.size == 0) return NULL;
  uint64_t refusals = cgroup_read_events(commands->cgroup).refused_forks;
  bool has_new_refusals =
      atomic_exchange(&commands->refusals_seen, (size_t)refusals) != (size_t)refusals;

  char *id = refused || is_nearly_full(table) ? kill_largest_job(session, table.size) : NULL;
  return id || !has_new_refusals ? id : catch_fork_bomb(session, refusals);
}
