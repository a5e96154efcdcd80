#include "runner/jobs/record.h"

#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "runner/disk/disk.h"
#include "runner/process/os/lockfile.h"

static const char *const info_keys[] = {"id",     "command",  "state",     "exitCode",
                                        "signal", "timedOut", "startedAt", "confined",
                                        "tty",    "changes",  "released"};

char *job_record_path(const char *folder) {
  return string_format("%s/record", folder);
}

static void copy_member(cJSON *target, const cJSON *member) {
  if (!member || !member->string) return;
  cJSON_DeleteItemFromObjectCaseSensitive(target, member->string);
  cJSON_AddItemToObject(target, member->string, cJSON_Duplicate(member, true));
}

void job_copy_members(cJSON *target, const cJSON *source) {
  const cJSON *member;
  cJSON_ArrayForEach (member, source) copy_member(target, member);
}

void job_copy_info(cJSON *target, const cJSON *record) {
  for (size_t i = 0; i < COUNT_OF(info_keys); i++)
    copy_member(target, json_member(record, info_keys[i]));
}

bool job_is_running(const cJSON *record) {
  return strcmp(json_string(record, "state", ""), "running") == 0;
}

/* Later lines override earlier ones. A line without its newline was never finished. */
static cJSON *read_lines(const char *path) {
  struct buffer text = {0};
  disk_read(path, &text);
  cJSON *record = cJSON_CreateObject();
  const char *line = buffer_string(&text);
  for (const char *end; (end = strchr(line, '\n')); line = end + 1) {
    cJSON *members = cJSON_ParseWithLength(line, (size_t)(end - line));
    job_copy_members(record, members);
    cJSON_Delete(members);
  }
  buffer_fini(&text);
  return record;
}

static cJSON *read_with_true_state(const char *path) {
  cJSON *record = read_lines(path);
  if (!job_is_running(record) || lockfile_is_held(path)) return record;
  /* The job may have ended between the two looks. */
  cJSON_Delete(record);
  record = read_lines(path);
  if (job_is_running(record))
    cJSON_ReplaceItemInObjectCaseSensitive(record, "state", cJSON_CreateString("lost"));
  return record;
}

/* The service refuses a whole list of jobs if one lacks any of these. */
static bool is_complete(const cJSON *record) {
  static const char *const states[] = {"running", "exited", "killed", "lost"};
  bool has_state = false;
  for (size_t i = 0; i < COUNT_OF(states); i++)
    has_state |= strcmp(json_string(record, "state", ""), states[i]) == 0;
  return has_state && json_string(record, "id", NULL) && json_string(record, "command", NULL) &&
         cJSON_IsNumber(json_member(record, "startedAt"));
}

static char *size_path(const char *folder) {
  return string_format("%s/size", folder);
}

void job_record_set_size(const char *folder, struct terminal_size size) {
  char *path = size_path(folder);
  struct buffer line = {0};
  buffer_printf(&line, "{\"tty\":{\"columns\":%d,\"rows\":%d}}\n", size.columns, size.rows);
  handle file = disk_replace(path, &line);
  handle_close(&file);
  buffer_fini(&line);
  free(path);
}

static void update_size(const char *folder, cJSON *record) {
  if (!json_member(record, "tty")) return;
  char *path = size_path(folder);
  cJSON *latest = read_lines(path);
  copy_member(record, json_member(latest, "tty"));
  cJSON_Delete(latest);
  free(path);
}

static char *changes_path(const char *folder) {
  return string_format("%s/changes", folder);
}

void job_record_set_changes(const char *folder, const cJSON *changes) {
  char *path = changes_path(folder), *json = changes ? json_print(changes) : NULL;
  struct buffer line = {0};
  if (json) buffer_printf(&line, "{\"changes\":%s}\n", json);
  handle file = json ? disk_replace(path, &line) : NO_HANDLE;
  if (!json) disk_remove(path);
  handle_close(&file);
  buffer_fini(&line);
  free(json);
  free(path);
}

void job_record_add_changes(const char *folder, cJSON *target) {
  char *path = changes_path(folder);
  cJSON *saved = read_lines(path);
  copy_member(target, json_member(saved, "changes"));
  cJSON_Delete(saved);
  free(path);
}

static char *released_path(const char *folder) {
  return string_format("%s/released", folder);
}

bool job_record_is_released(const char *folder) {
  char *path = released_path(folder);
  bool exists = disk_exists(path);
  free(path);
  return exists;
}

bool job_record_set_released(const char *folder) {
  char *path = released_path(folder);
  disk_create(path, "");
  free(path);
  return job_record_is_released(folder);
}

cJSON *job_record_read(const char *folder, struct error *error) {
  char *path = job_record_path(folder);
  cJSON *record = read_with_true_state(path);
  free(path);
  uint64_t format = json_uint(record, "format", 0);
  if (format == JOB_FORMAT && is_complete(record)) {
    update_size(folder, record);
    if (job_record_is_released(folder)) cJSON_AddTrueToObject(record, "released");
    if (!job_is_running(record)) job_record_add_changes(folder, record);
    return record;
  }

  cJSON_Delete(record);
  if (format > JOB_FORMAT)
    error_set(error, FAIL_UNSUPPORTED, "read the job: a newer version of the plugin started it");
  else
    error_set(error, FAIL_NOT_FOUND, "read the job: its record is missing or damaged");
  return NULL;
}
