#include "runner/jobs/writer.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "runner/disk/disk.h"
#include "runner/jobs/log.h"
#include "runner/jobs/running.h"
#include "runner/jobs/store.h"
#include "runner/jobs/sweep.h"
#include "runner/os/system.h"
#include "runner/os/thread.h"
#include "runner/process/message.h"
#include "runner/process/os/lockfile.h"
#include "workspace/path.h"
#include "workspace/state.h"

enum { FOLDER_CHECK_MS = 1000 };

struct job_writer {
  char *folder, *conversation;
  cJSON *info;
  struct lockfile *record;
  struct lockfile *removed_record; /* watches that began before the removal still hang on it */
  unsigned restorations;
  bool was_released; /* at the last check of the folder */
  bool has_swept;
  uint64_t check_folder_at;
  struct log_writer log;
};

static void writer_free(struct job_writer *writer) {
  if (writer->record) lockfile_release(writer->record);
  if (writer->removed_record) lockfile_release(writer->removed_record);
  cJSON_Delete(writer->info);
  log_writer_fini(&writer->log);
  free(writer->conversation);
  free(writer->folder);
  free(writer);
}

/* Frees the line. An append needs no new block, so an ending is recorded even on a full disk. */
static bool append_line(struct job_writer *writer, cJSON *line) {
  char *json = json_print(line);
  char *text = string_format("%s\n", json);
  bool appended = writer->record && lockfile_append(writer->record, text);
  free(text);
  free(json);
  cJSON_Delete(line);
  return appended;
}

static bool make_folder(struct job_writer *writer, const char *store, struct error *error) {
  char id[JOB_ID_LENGTH + 1];
  do {
    uint32_t number;
    if (!random_u32(&number))
      return error_set(error, FAIL_IO,
                       "start a job: there are no random numbers, as from /dev/urandom");
    snprintf(id, sizeof id, "%08" PRIx32, number);
    free(writer->folder);
    writer->folder = job_store_folder(store, writer->conversation, id);
  } while (disk_exists(writer->folder));
  cJSON_AddStringToObject(writer->info, "id", id);
  return disk_make_folders(writer->folder, error);
}

static bool start_record(struct job_writer *writer, struct error *error) {
  char *path = job_record_path(writer->folder);
  writer->record = lockfile_take(path, error);
  if (writer->record) lockfile_announce(writer->record, path);
  free(path);
  if (!writer->record) return false;

  cJSON *line = cJSON_CreateObject();
  cJSON_AddNumberToObject(line, "format", JOB_FORMAT);
  cJSON_AddStringToObject(line, "conversation", writer->conversation);
  job_copy_members(line, writer->info);
  return append_line(writer, line) ||
         error_set(error, FAIL_IO, "start a job: cannot write in %s", writer->folder);
}

static const char *name_of(const struct job_writer *writer) {
  return strrchr(writer->folder, '/') + 1;
}

/* The store's lock makes counting and adding one step, also between two runners. */
static bool add_to_store(struct job_writer *writer, const char *store, struct error *error) {
  if (!disk_make_folders(store, error)) return false;
  char *lock_path = string_format("%s/lock", store);
  struct lockfile *lock = lockfile_take(lock_path, error);
  free(lock_path);
  if (!lock) return false;
  bool added = job_running_expect_room(store, writer->conversation, error) &&
               make_folder(writer, store, error) && start_record(writer, error);
  if (added) job_running_add(store, name_of(writer));
  lockfile_release(lock);
  return added;
}

struct job_writer *job_writer_new(const cJSON *job, uint64_t age_ms, struct error *error) {
  struct job_writer *writer = memory_alloc(sizeof *writer);
  writer->log.file = NO_HANDLE;
  writer->conversation = string_copy(json_string(job, "conversation", ""));
  writer->info = cJSON_Duplicate(json_member(job, "info"), true);
  cJSON_AddNumberToObject(writer->info, "startedAt", (double)(clock_wall_ms() - age_ms));
  cJSON_AddStringToObject(writer->info, "state", "running");
  exit_status_add(writer->info, NULL, false);

  if (add_to_store(writer, json_string(job, "store", ""), error)) return writer;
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

bool job_writer_is_released(const struct job_writer *writer) {
  return writer->was_released || job_record_is_released(writer->folder);
}

unsigned job_writer_restorations(const struct job_writer *writer) {
  return writer->restorations;
}

static bool remake_folder(const struct job_writer *writer) {
  char *store = path_parent(writer->folder), *state = path_parent(store);
  bool made = !state_restore(state) && disk_make_folders(writer->folder, &(struct error){0});
  free(state);
  free(store);
  return made;
}

/* Without its record, the job could be neither listed nor killed. There is nobody to tell of a
 * failure, so the next check tries again. */
static void restore_if_removed(struct job_writer *writer) {
  char *path = job_record_path(writer->folder);
  writer->was_released = job_writer_is_released(writer);
  if (!disk_exists(path) && remake_folder(writer)) {
    if (writer->was_released) job_record_set_released(writer->folder);
    if (!writer->removed_record)
      writer->removed_record = writer->record;
    else if (writer->record)
      lockfile_release(writer->record);
    if (!start_record(writer, &(struct error){0})) disk_remove(path);
    log_writer_fini(&writer->log);
    writer->log = (struct log_writer){.file = NO_HANDLE};
    writer->restorations++;
  }
  free(path);
}

/* At the job's end or after its first second, when nobody is waiting for it to start. */
static void sweep_once(struct job_writer *writer) {
  if (writer->has_swept) return;
  writer->has_swept = true;
  char *store = path_parent(writer->folder);
  job_sweep(store, writer->conversation, name_of(writer));
  free(store);
}

uint64_t job_writer_save_log(struct job_writer *writer, const struct capture *log) {
  uint64_t now = clock_now_ms();
  if (now >= writer->check_folder_at) {
    restore_if_removed(writer);
    if (writer->check_folder_at) sweep_once(writer);
    writer->check_folder_at = now + FOLDER_CHECK_MS;
  }
  uint64_t save_at = job_log_save(&writer->log, writer->folder, log, false);
  return save_at < writer->check_folder_at ? save_at : writer->check_folder_at;
}

void job_writer_finish(struct job_writer *writer, const struct capture *log,
                       const struct exit_status *status, bool timed_out, bool survivors) {
  restore_if_removed(writer);
  sweep_once(writer);
  job_log_save(&writer->log, writer->folder, log, true);
  cJSON *line = cJSON_CreateObject();
  cJSON_AddStringToObject(line, "state", status ? "exited" : "killed");
  cJSON_AddNumberToObject(line, "endedAt", (double)clock_wall_ms());
  exit_status_add(line, status ? status : &EXIT_KILLED, timed_out);
  if (survivors) cJSON_AddTrueToObject(line, "survivors");
  if (writer->log.saved < log->total)
    cJSON_AddNumberToObject(line, "outputBytes", (double)log->total);
  (void)append_line(writer, line); /* without its ending, the job reads as lost */
  writer_free(writer);
}

void job_writer_discard(struct job_writer *writer) {
  if (writer->folder) disk_remove(writer->folder);
  writer_free(writer);
}
