#include "runner/jobs/keeper.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/memory.h"
#include "runner/commands/disk.h"
#include "runner/commands/os/exists.h"
#include "runner/jobs/log.h"
#include "runner/jobs/os/lease.h"
#include "runner/jobs/os/stamp.h"
#include "runner/jobs/store.h"

struct job_keeper {
  char *folder;
  cJSON *info;
  struct lease *record;
  struct log_writer log;
};

static void keeper_free(struct job_keeper *keeper) {
  if (keeper->record) lease_release(keeper->record);
  cJSON_Delete(keeper->info);
  log_writer_fini(&keeper->log);
  free(keeper->folder);
  free(keeper);
}

/* Frees the line. An append needs no new block, so an ending is recorded even on a full disk. */
static bool append_line(struct job_keeper *keeper, cJSON *line) {
  char *json = json_print(line);
  char *text = string_format("%s\n", json);
  bool appended = lease_append(keeper->record, text);
  free(text);
  free(json);
  cJSON_Delete(line);
  return appended;
}

static bool make_folder(struct job_keeper *keeper, const char *store, const char *conversation,
                        struct error *error) {
  char id[JOB_ID_LENGTH + 1];
  do {
    uint32_t number;
    if (!stamp_random(&number))
      return error_set(error, FAIL_IO, "start a job: there are no random numbers");
    snprintf(id, sizeof id, "%08" PRIx32, number);
    free(keeper->folder);
    keeper->folder = job_store_folder(store, conversation, id);
  } while (path_exists(keeper->folder));
  cJSON_AddStringToObject(keeper->info, "id", id);
  return disk_make_folders(keeper->folder, error);
}

static bool start_record(struct job_keeper *keeper, const char *conversation, struct error *error) {
  char *path = job_record_path(keeper->folder);
  keeper->record = lease_take(path, error);
  if (keeper->record) lease_announce(keeper->record, path);
  free(path);
  if (!keeper->record) return false;

  cJSON *line = cJSON_CreateObject();
  cJSON_AddNumberToObject(line, "format", JOB_FORMAT);
  cJSON_AddStringToObject(line, "conversation", conversation);
  job_copy_members(line, keeper->info);
  return append_line(keeper, line) ||
         error_set(error, FAIL_IO, "start a job: cannot write in %s", keeper->folder);
}

/* The store's lock makes counting and adding one step, also between two runners. */
static bool add_to_store(struct job_keeper *keeper, const char *store, const char *conversation,
                         struct error *error) {
  if (!disk_make_folders(store, error)) return false;
  char *lock_path = string_format("%s/lock", store);
  struct lease *lock = lease_take(lock_path, error);
  free(lock_path);
  if (!lock) return false;
  bool added = job_store_make_room(store, conversation, error) &&
               make_folder(keeper, store, conversation, error) &&
               start_record(keeper, conversation, error);
  lease_release(lock);
  return added;
}

struct job_keeper *job_keeper_new(const cJSON *job, uint64_t age_ms, struct error *error) {
  struct job_keeper *keeper = memory_alloc(sizeof *keeper);
  keeper->log.file = NO_HANDLE;
  keeper->info = cJSON_CreateObject();
  cJSON_AddStringToObject(keeper->info, "command", json_string(job, "command", ""));
  cJSON_AddNumberToObject(keeper->info, "startedAt", (double)(stamp_time_ms() - age_ms));
  cJSON_AddStringToObject(keeper->info, "state", "running");
  job_add_ending(keeper->info, NULL, false);

  if (add_to_store(keeper, json_string(job, "store", ""), json_string(job, "conversation", ""),
                   error))
    return keeper;
  job_keeper_discard(keeper);
  return NULL;
}

const cJSON *job_keeper_info(const struct job_keeper *keeper) {
  return keeper->info;
}

uint64_t job_keeper_save_log(struct job_keeper *keeper, const struct capture *log) {
  return job_log_save(&keeper->log, keeper->folder, log, false);
}

void job_keeper_finish(struct job_keeper *keeper, const struct capture *log,
                       const struct exit_status *status, bool timed_out) {
  job_log_save(&keeper->log, keeper->folder, log, true);
  cJSON *line = cJSON_CreateObject();
  cJSON_AddStringToObject(line, "state", status ? "exited" : "killed");
  cJSON_AddNumberToObject(line, "endedAt", (double)stamp_time_ms());
  job_add_ending(line, status ? status : &EXIT_KILLED, timed_out);
  append_line(keeper, line);
  keeper_free(keeper);
}

void job_keeper_discard(struct job_keeper *keeper) {
  if (keeper->folder) disk_remove(keeper->folder);
  keeper_free(keeper);
}
