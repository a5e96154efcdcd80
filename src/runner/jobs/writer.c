#include "runner/jobs/writer.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/memory.h"
#include "runner/disk/disk.h"
#include "runner/jobs/log.h"
#include "runner/jobs/store.h"
#include "runner/os/system.h"
#include "runner/process/message.h"
#include "runner/process/os/lockfile.h"

struct job_writer {
  char *folder;
  cJSON *info;
  struct lockfile *record;
  struct log_writer log;
};

static void writer_free(struct job_writer *writer) {
  if (writer->record) lockfile_release(writer->record);
  cJSON_Delete(writer->info);
  log_writer_fini(&writer->log);
  free(writer->folder);
  free(writer);
}

/* Frees the line. An append needs no new block, so an ending is recorded even on a full disk. */
static bool append_line(struct job_writer *writer, cJSON *line) {
  char *json = json_print(line);
  char *text = string_format("%s\n", json);
  bool appended = lockfile_append(writer->record, text);
  free(text);
  free(json);
  cJSON_Delete(line);
  return appended;
}

static bool make_folder(struct job_writer *writer, const char *store, const char *conversation,
                        struct error *error) {
  char id[JOB_ID_LENGTH + 1];
  do {
    uint32_t number;
    if (!random_u32(&number))
      return error_set(error, FAIL_IO, "start a job: there are no random numbers");
    snprintf(id, sizeof id, "%08" PRIx32, number);
    free(writer->folder);
    writer->folder = job_store_folder(store, conversation, id);
  } while (disk_exists(writer->folder));
  cJSON_AddStringToObject(writer->info, "id", id);
  return disk_make_folders(writer->folder, error);
}

static bool start_record(struct job_writer *writer, const char *conversation, struct error *error) {
  char *path = job_record_path(writer->folder);
  writer->record = lockfile_take(path, error);
  if (writer->record) lockfile_announce(writer->record, path);
  free(path);
  if (!writer->record) return false;

  cJSON *line = cJSON_CreateObject();
  cJSON_AddNumberToObject(line, "format", JOB_FORMAT);
  cJSON_AddStringToObject(line, "conversation", conversation);
  job_copy_members(line, writer->info);
  return append_line(writer, line) ||
         error_set(error, FAIL_IO, "start a job: cannot write in %s", writer->folder);
}

/* The store's lock makes counting and adding one step, also between two runners. */
static bool add_to_store(struct job_writer *writer, const char *store, const char *conversation,
                         struct error *error) {
  if (!disk_make_folders(store, error)) return false;
  char *lock_path = string_format("%s/lock", store);
  struct lockfile *lock = lockfile_take(lock_path, error);
  free(lock_path);
  if (!lock) return false;
  bool added = job_store_make_room(store, conversation, error) &&
               make_folder(writer, store, conversation, error) &&
               start_record(writer, conversation, error);
  lockfile_release(lock);
  return added;
}

struct job_writer *job_writer_new(const cJSON *job, uint64_t age_ms, struct error *error) {
  struct job_writer *writer = memory_alloc(sizeof *writer);
  writer->log.file = NO_HANDLE;
  writer->info = cJSON_Duplicate(json_member(job, "info"), true);
  cJSON_AddNumberToObject(writer->info, "startedAt", (double)(clock_wall_ms() - age_ms));
  cJSON_AddStringToObject(writer->info, "state", "running");
  exit_status_add(writer->info, NULL, false);

  if (add_to_store(writer, json_string(job, "store", ""), json_string(job, "conversation", ""),
                   error))
    return writer;
  job_writer_discard(writer);
  return NULL;
}

const cJSON *job_writer_info(const struct job_writer *writer) {
  return writer->info;
}

const char *job_writer_folder(const struct job_writer *writer) {
  return writer->folder;
}

uint64_t job_writer_saved_bytes(const struct job_writer *writer) {
  return writer->log.saved;
}

uint64_t job_writer_save_log(struct job_writer *writer, const struct capture *log) {
  return job_log_save(&writer->log, writer->folder, log, false);
}

void job_writer_finish(struct job_writer *writer, const struct capture *log,
                       const struct exit_status *status, bool timed_out) {
  job_log_save(&writer->log, writer->folder, log, true);
  cJSON *line = cJSON_CreateObject();
  cJSON_AddStringToObject(line, "state", status ? "exited" : "killed");
  cJSON_AddNumberToObject(line, "endedAt", (double)clock_wall_ms());
  exit_status_add(line, status ? status : &EXIT_KILLED, timed_out);
  append_line(writer, line);
  writer_free(writer);
}

void job_writer_discard(struct job_writer *writer) {
  if (writer->folder) disk_remove(writer->folder);
  writer_free(writer);
}
