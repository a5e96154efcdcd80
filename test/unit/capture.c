#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdlib.h>
#include <string.h>

#include "runner/disk/disk.h"
#include "runner/jobs/log.h"
#include "runner/process/capture.h"
#include "workspace/walk.h"

enum { STREAM_BYTES = 3 * 1024 * 1024 };

static char stream[STREAM_BYTES];

/* Seeded, and the same on every system. */
static size_t below(size_t bound) {
  static uint64_t state = 1;
  state = state * 6364136223846793005U + 1442695040888963407U;
  return (size_t)(state >> 33) % bound;
}

static int fill_stream(void **state) {
  (void)state;
  for (size_t i = 0; i < sizeof stream; i++) stream[i] = (char)below(256);
  return 0;
}

static void assert_excerpt_of(struct excerpt excerpt, size_t start, size_t end) {
  assert_int_equal(excerpt.head_length + excerpt.omitted + excerpt.tail_length, end - start);
  assert_memory_equal(excerpt.head, stream + start, excerpt.head_length);
  assert_memory_equal(excerpt.tail, stream + end - excerpt.tail_length, excerpt.tail_length);
}

static void any_chunking_keeps_exactly_the_head_and_the_tail(void **state) {
  (void)state;
  for (int round = 0; round < 2000; round++) {
    struct capture capture = {.head_limit = below(40), .tail_limit = below(40)};
    for (size_t total = 0, chunk_bound = 2 + below(120); total < 400;) {
      size_t length = below(chunk_bound);
      capture_append(&capture, stream + total, length);
      total += length;

      struct excerpt excerpt = capture_excerpt(&capture);
      assert_excerpt_of(excerpt, 0, total);
      assert_int_equal(excerpt.head_length, size_min(total, capture.head_limit));
      assert_int_equal(total - excerpt.omitted,
                       size_min(total, capture.head_limit + capture.tail_limit));
      assert_true(capture.tail.length <= 2 * capture.tail_limit);

      size_t cursor = below(total + 1);
      excerpt_skip(&excerpt, cursor);
      assert_excerpt_of(excerpt, cursor, total);
    }
    capture_fini(&capture);
  }
}

static void assert_exported(const char *text, size_t limit, const char *kept, uint64_t omitted) {
  struct capture capture = {.head_limit = limit, .tail_limit = limit};
  capture_append(&capture, text, strlen(text));
  struct buffer bytes = {0};
  cJSON *counts = cJSON_CreateObject();
  excerpt_export(capture_excerpt(&capture), &bytes, counts);
  assert_string_equal(buffer_string(&bytes), kept);
  assert_int_equal(json_uint(counts, "omitted", UINT64_MAX), omitted);
  assert_int_equal(json_uint(counts, "head", 0) + json_uint(counts, "tail", 0), bytes.length);
  cJSON_Delete(counts);
  buffer_fini(&bytes);
  capture_fini(&capture);
}

static void a_gap_takes_whole_characters(void **state) {
  (void)state;
  assert_exported("一二三", 5, "一二三", 0);
  assert_exported("一二三四", 5, "一四", 6);
  assert_exported("一二三四五", 6, "一二四五", 3);
  assert_exported("a😀😀😀b", 4, "ab", 12);
  assert_exported("一二", 0, "", 6);
}

/* Read in parts from any cursor, a log gives true bytes up to its end, with one gap at most. */
static void assert_parts_reach(const char *folder, size_t end) {
  size_t cursor = below(below(2) ? end + 1 : size_min(end, JOB_LOG_HEAD_BYTES) + 1), gaps = 0;
  for (bool more = true; more;) {
    struct buffer part = {0};
    size_t start = (size_t)job_log_read_part(folder, cursor, 1 + below(100000), &part);
    assert_true(start == cursor || (cursor >= JOB_LOG_HEAD_BYTES && start > cursor &&
                                    start <= end - JOB_LOG_TAIL_BYTES && ++gaps == 1));
    assert_memory_equal(buffer_string(&part), stream + start, part.length);
    cursor = start + part.length;
    more = part.length > 0;
    buffer_fini(&part);
  }
  assert_int_equal(cursor, end);
}

static void a_log_file_follows_its_stream_in_bounded_space(void **state) {
  (void)state;
  char pattern[] = "/tmp/job-log-XXXXXX";
  assert_non_null(mkdtemp(pattern));
  char *folder = real_path_of(pattern, FOLLOW_LAST_LINK);
  struct capture capture = {.head_limit = JOB_LOG_HEAD_BYTES, .tail_limit = JOB_LOG_TAIL_BYTES};
  struct log_writer writer = {.file = NO_HANDLE};

  for (size_t total = 0, length;
       total + (length = 1 + below(below(20) ? 9000 : 400000)) <= STREAM_BYTES;) {
    capture_append(&capture, stream + total, length);
    total += length;
    job_log_save(&writer, folder, &capture, below(2));

    struct buffer file = {0};
    struct excerpt log = job_log_read(folder, &file);
    assert_excerpt_of(log, 0, (size_t)writer.saved);
    assert_int_equal(writer.saved - log.omitted,
                     size_min((size_t)writer.saved, JOB_LOG_HEAD_BYTES + JOB_LOG_TAIL_BYTES));
    assert_true(file.length < 481 * 1024);
    buffer_fini(&file);
    assert_parts_reach(folder, (size_t)writer.saved);
  }
  job_log_save(&writer, folder, &capture, true);
  assert_int_equal(writer.saved, capture.total);

  log_writer_fini(&writer);
  capture_fini(&capture);
  disk_remove(folder);
  free(folder);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(any_chunking_keeps_exactly_the_head_and_the_tail),
      cmocka_unit_test(a_gap_takes_whole_characters),
      cmocka_unit_test(a_log_file_follows_its_stream_in_bounded_space),
  };
  return cmocka_run_group_tests(tests, fill_stream, NULL);
}
