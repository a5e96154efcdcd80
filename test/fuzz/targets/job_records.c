/* A job's `record` and `log`, which a power cut or a command may have damaged. The input stands in
 * for both files. */
#include "fuzz/support/fuzz.h"
#include "runner/jobs/log.h"
#include "runner/jobs/record.h"

static struct input file;

void __wrap_disk_read(const char *path, struct buffer *contents) {
  (void)path;
  buffer_append(contents, file.bytes, file.length);
}

bool __wrap_lockfile_is_held(const char *path) {
  (void)path;
  return false;
}

bool __wrap_disk_exists(const char *path) {
  (void)path;
  return false;
}

static void check_record(void) {
  struct error error = {0};
  cJSON *record = job_record_read("/job", &error);
  REQUIRE(record ? !error.code : error.code == FAIL_NOT_FOUND || error.code == FAIL_UNSUPPORTED);
  if (!record) return;
  REQUIRE(memchr(file.bytes, '\n', file.length)); /* an unfinished line counts for nothing */
  REQUIRE(!job_is_running(record));               /* since nobody holds its lease */

  /* One damaged record must not make the service refuse a whole list of jobs. */
  static const char *const states[] = {"exited", "killed", "lost"};
  cJSON *info = cJSON_CreateObject();
  job_copy_info(info, record);
  bool has_state = false;
  for (size_t i = 0; i < COUNT_OF(states); i++) {
    has_state |= strcmp(json_string(info, "state", ""), states[i]) == 0;
  }
  REQUIRE(has_state && json_string(info, "id", NULL) && json_string(info, "command", NULL));
  REQUIRE(cJSON_IsNumber(json_member(info, "startedAt")));
  free(json_print(info));
  cJSON_Delete(info);
  cJSON_Delete(record);
}

static void check_log(uint64_t cursor) {
  struct buffer contents = {0}, output = {0};
  struct excerpt log = job_log_read("/job", &contents);
  REQUIRE(log.head_length + log.tail_length <= file.length);
  excerpt_skip(&log, cursor);
  cJSON *counts = cJSON_CreateObject();
  excerpt_export(log, &output, counts);
  REQUIRE(json_uint(counts, "head", 0) + json_uint(counts, "tail", 0) == output.length);
  REQUIRE(output.length <= file.length);
  cJSON_Delete(counts);
  buffer_fini(&output);
  buffer_fini(&contents);
}

void fuzz(struct input input) {
  uint64_t cursor = input_below(&input, 256);
  file = input;
  check_record();
  check_log(cursor);
}
