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

struct layout {
  uint64_t head_length, omitted;
  size_t content_offset;
};

static bool read_layout(const char *start, struct layout *layout) {
  char *end;
  layout->head_length = strtoull(start, &end, 10);
  layout->omitted = strtoull(end, &end, 10);
  layout->content_offset = (size_t)(end + 1 - start);
  return *end == '\n';
}

struct excerpt job_log_read(const char *folder, struct buffer *file) {
  char *path = path_join(folder, LOG_NAME);
  disk_read(path, file);
  free(path);

  struct layout layout;
  size_t length =
      read_layout(buffer_string(file), &layout) ? file->length - layout.content_offset : 0;
  if (length == 0 || layout.head_length > length) return (struct excerpt){.head = "", .tail = ""};

  /* Until there is a gap, what was appended belongs to the head as well. */
  size_t head_length =
      layout.omitted ? (size_t)layout.head_length : size_min(length, JOB_LOG_HEAD_BYTES);
  const char *content = file->data + layout.content_offset;
  struct excerpt log = {.head = content,
                        .head_length = head_length,
                        .omitted = layout.omitted,
                        .tail = content + head_length,
                        .tail_length = length - head_length};
  excerpt_limit_tail(&log, JOB_LOG_TAIL_BYTES);
  return log;
}

/* One handle serves both reads, since the file may be replaced between them. */
static uint64_t read_part(handle file, uint64_t cursor, size_t max_bytes, struct buffer *output) {
  char start[64] = {0};
  size_t length;
  struct layout layout;
  if (file_read(file, 0, start, sizeof start - 1, &length) || !read_layout(start, &layout))
    return cursor;
  bool in_head = cursor < layout.head_length;
  if (in_head && layout.omitted > 0)
    max_bytes = size_min(max_bytes, (size_t)(layout.head_length - cursor));
  uint64_t tail_start = layout.head_length + layout.omitted;
  uint64_t from = in_head || cursor > tail_start ? cursor : tail_start;
  uint64_t offset = layout.content_offset + from - (in_head ? 0 : layout.omitted);
  if (!file_read(file, offset, buffer_reserve(output, max_bytes), max_bytes, &length))
    buffer_truncate(output, output->length + length);
  return from;
}

uint64_t job_log_read_part(const char *folder, uint64_t cursor, size_t max_bytes,
                           struct buffer *output) {
  char *path = path_join(folder, LOG_NAME);
  handle file = disk_open(path);
  free(path);
  uint64_t from = file == NO_HANDLE ? cursor : read_part(file, cursor, max_bytes, output);
  handle_close(&file);
  return from;
}
