#include "runner/commands/relief.h"

#include <stdlib.h>

#include "core/memory.h"
#include "runner/commands/os/pressure.h"
#include "runner/jobs/os/lease.h"
#include "runner/jobs/store.h"

enum {
  NEEDED_PROCESSES = 8, /* for a supervisor, a shell and a pipeline */
  GUILTY_SHARE = 4,     /* a job with less than a quarter of the table is not the cause */
};

static size_t count_processes(const cJSON *record) {
  char *path = job_record_path(json_string(record, "folder", ""));
  size_t count = job_is_running(record) ? lease_count_processes(path) : 0;
  free(path);
  return count;
}

char *relieve_process_table(const struct commands *commands, bool refused) {
  struct process_table table = pressure_read_table(commands->gauge);
  if (table.size == 0 || (!refused && table.used + NEEDED_PROCESSES <= table.size)) return NULL;

  cJSON *records = job_store_list(commands->job_store, NULL);
  const cJSON *record, *largest = NULL;
  size_t most = (size_t)(table.size / GUILTY_SHARE);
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
