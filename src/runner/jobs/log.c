#include "runner/jobs/log.h"

#include <inttypes.h>
#include <stdlib.h>

#include "runner/disk/disk.h"
#include "runner/disk/os/file.h"
#include "runner/os/thread.h"
#include "workspace/path.h"

#define LOG_NAME "log"

enum {
  MAX_CONTENT_BYTES = JOB_LOG_HEAD_BYTES + 2 * JOB_LOG_TAIL_BYTES,
  REWRITE_INTERVAL_MS = 250,
};

void log_writer_fini(struct log_writer *writer) {
  handle_close(&writer->file);
}

static bool append(struct log_writer *writer, struct excerpt news) {
  excerpt_skip(&news, writer->saved);
  size_t length = news.head_length + news.tail_length;
  if (news.omitted > 0 || length > writer->room) return false;
  bool appended = !file_write(writer->file, news.head, news.head_length) &&
                  !file_write(writer->file, news.tail, news.tail_length);
  /* After a failure, the file's length is unknown. */
  writer->room = appended ? writer->room - length : 0;
  return appended;
}

static bool rewrite(struct log_writer *writer, const char *folder, struct excerpt all) {
  struct buffer file = {0};
  buffer_printf(&file, "%zu %" PRIu64 "\n", all.head_length, all.omitted);
  buffer_append(&file, all.head, all.head_length);
  buffer_append(&file, all.tail, all.tail_length);
  char *path = path_join(folder, LOG_NAME);
  handle_close(&writer->file);
  writer->file = disk_replace(path, &file);
  bool written = writer->file != NO_HANDLE;
  free(path);
  buffer_fini(&file);
  writer->room = written ? MAX_CONTENT_BYTES - all.head_length - all.tail_length : 0;
  writer->rewrite_at = clock_now_ms() + REWRITE_INTERVAL_MS;
  return written;
}

uint64_t job_log_save(struct log_writer *writer, const char *folder, const struct capture *capture,
                      bool final) {
  if (writer->saved == capture->total) return UINT64_MAX;
  struct excerpt all = capture_excerpt(capture);
  if (!append(writer, all)) {
    bool may_rewrite = final || clock_now_ms() >= writer->rewrite_at;
    if (!may_rewrite || !rewrite(writer, folder, all)) return writer->rewrite_at;
  }
  writer->saved = capture->total;
  return UINT64_MAX;
}

struct excerpt job_log_read(const char *folder, struct buffer *file) {
  char *path = path_join(folder, LOG_NAME);
  disk_read(path, file);
  free(path);

  const char *start = buffer_string(file);
  char *end;
  uint64_t head_length = strtoull(start, &end, 10);
  uint64_t omitted = strtoull(end, &end, 10);
  const char *content = end + 1;
  size_t length = *end == '\n' ? file->length - (size_t)(content - start) : 0;
  if (length == 0 || head_length > length) return (struct excerpt){.head = "", .tail = ""};

  /* Until there is a gap, what was appended belongs to the head as well. */
  if (omitted == 0) head_length = size_min(length, JOB_LOG_HEAD_BYTES);
  struct excerpt log = {.head = content,
                        .head_length = (size_t)head_length,
                        .omitted = omitted,
                        .tail = content + head_length,
                        .tail_length = length - (size_t)head_length};
  excerpt_limit_tail(&log, JOB_LOG_TAIL_BYTES);
  return log;
}
