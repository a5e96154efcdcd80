#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdlib.h>
#include <string.h>

#include "backends/docker/formats/demux.h"
#include "backends/docker/formats/passwd.h"
#include "backends/docker/formats/progress.h"
#include "backends/docker/formats/tar.h"
#include "core/bytes.h"

enum { OUTPUTS = DEMUX_ENGINE_ERROR + 1, BLOCK = 512, SIZE_FIELD = 124, TYPE_FIELD = 156 };

static uint32_t below(uint32_t *seed, uint32_t bound) {
  *seed = *seed * 1664525U + 1013904223U;
  return (*seed >> 8) % bound;
}

static void collect(void *listener, enum demux_output output, const char *bytes, size_t length) {
  struct buffer *outputs = listener;
  buffer_append(&outputs[output], bytes, length);
}

static void append_random_frame(uint32_t *seed, struct buffer *wire, struct buffer *outputs) {
  uint8_t header[DEMUX_HEADER_BYTES] = {(uint8_t)(DEMUX_STDOUT + below(seed, 3))};
  uint32_t length = below(seed, 4) == 0 ? 0 : below(seed, 300);
  bytes_put_u32(header + 4, length);
  buffer_append(wire, header, sizeof header);
  for (uint32_t i = 0; i < length; i++) {
    uint8_t byte = (uint8_t)below(seed, 256);
    buffer_append(wire, &byte, 1);
    buffer_append(&outputs[header[0]], &byte, 1);
  }
}

static void frames_arrive_whole_however_they_are_cut(void **state) {
  (void)state;
  for (uint32_t round = 0; round < 200; round++) {
    uint32_t seed = round;
    struct buffer wire = {0};
    struct buffer sent[OUTPUTS] = {{0}};
    struct buffer got[OUTPUTS] = {{0}};
    for (int i = 0; i < 20; i++) append_random_frame(&seed, &wire, sent);
    struct demux demux = {0};
    for (size_t at = 0, piece; at < wire.length; at += piece) {
      piece = size_min(1 + below(&seed, 1 + round), wire.length - at);
      assert_true(demux_feed(&demux, wire.data + at, piece, collect, got));
    }
    for (int i = 0; i < OUTPUTS; i++) {
      assert_int_equal(got[i].length, sent[i].length);
      assert_memory_equal(buffer_string(&got[i]), buffer_string(&sent[i]), sent[i].length);
      buffer_fini(&got[i]);
      buffer_fini(&sent[i]);
    }
    buffer_fini(&wire);
  }
}

static void nothing_is_delivered_after_a_malformed_header(void **state) {
  (void)state;
  const char *headers[] = {"\0\0\0\0\0\0\0\1", "\4\0\0\0\0\0\0\1", "\1\0\1\0\0\0\0\1", "HTTP/1.1"};
  for (size_t i = 0; i < COUNT_OF(headers); i++) {
    struct demux demux = {0};
    struct buffer got[OUTPUTS] = {{0}};
    assert_false(demux_feed(&demux, headers[i], DEMUX_HEADER_BYTES, collect, got));
    assert_false(demux_feed(&demux, "\1\0\0\0\0\0\0\1x", DEMUX_HEADER_BYTES + 1, collect, got));
    assert_null(got[DEMUX_STDOUT].data);
  }
}

static bool feed_bytewise(struct pull_progress *progress, const char *text, struct error *error) {
  for (; *text; text++) {
    if (!pull_progress_feed(progress, text, 1, error)) return false;
  }
  return true;
}

#define DOWNLOADING(id, current, total)                                                            \
  "{\"status\":\"Downloading\",\"id\":\"" id "\",\"progressDetail\":{\"current\":" #current        \
  ",\"total\":" #total "}}\r\n"

static void progress_is_summed_over_layers(void **state) {
  (void)state;
  struct pull_progress progress = {0};
  struct error error = {0};
  const char *lines[] = {
      DOWNLOADING("a", 10, 100),
      DOWNLOADING("b", 5, 50),
      "not JSON\n",
      DOWNLOADING("a", 40, 100),
      DOWNLOADING("b", -1, 1e99),
      "{\"status\":\"Extracting\",\"id\":\"b\",\"progressDetail\":{\"current\":50}}\n"};
  for (size_t i = 0; i < COUNT_OF(lines); i++)
    assert_true(feed_bytewise(&progress, lines[i], &error));
  assert_int_equal(progress.done, 45);
  assert_int_equal(progress.total, 150);
  assert_true(
      feed_bytewise(&progress, "{\"status\":\"Download complete\",\"id\":\"a\"}\n", &error));
  assert_int_equal(progress.done, 105);
  pull_progress_fini(&progress);
}

static void a_failure_inside_the_reply_is_an_error(void **state) {
  (void)state;
  const char *lines[] = {"{\"errorDetail\":{\"message\":\"100%s bad\"}}\r\n",
                         "{\"error\":\"100%s bad\"}\n"};
  for (size_t i = 0; i < COUNT_OF(lines); i++) {
    struct pull_progress progress = {0};
    struct error error = {0};
    assert_false(feed_bytewise(&progress, lines[i], &error));
    assert_string_equal(error.message, "100%s bad");
    pull_progress_fini(&progress);
  }
}

static void lines_and_layers_are_bounded(void **state) {
  (void)state;
  struct pull_progress progress = {0};
  struct error error = {0};
  struct buffer text = {0};
  for (int i = 0; i < PULL_MAX_LAYERS + 9; i++) buffer_printf(&text, DOWNLOADING("%d", 1, 2), i);
  assert_true(pull_progress_feed(&progress, text.data, text.length, &error));
  assert_int_equal(progress.done, PULL_MAX_LAYERS);

  buffer_truncate(&text, 0);
  buffer_printf(&text, "%*s", PULL_MAX_LINE_BYTES, "");
  assert_true(pull_progress_feed(&progress, text.data, text.length, &error));
  assert_false(pull_progress_feed(&progress, " ", 1, &error));
  buffer_fini(&text);
  pull_progress_fini(&progress);
}

static void a_file_is_read_from_an_archive_only_when_complete(void **state) {
  (void)state;
  struct buffer content = {0};
  struct buffer archive = {0};
  buffer_printf(&content, "%700s", "end");
  tar_add(&archive, &(struct tar_entry){.path = "/attributes", .content = &content});
  archive.data[TYPE_FIELD] = 'x';
  size_t complete = archive.length + BLOCK + content.length;
  tar_add(&archive, &(struct tar_entry){.path = "/passwd", .content = &content});
  tar_finish(&archive);

  for (size_t length = 0; length <= archive.length; length++) {
    struct buffer part = {0};
    struct buffer read = {0};
    buffer_append(&part, archive.data, length);
    assert_int_equal(tar_read_file(&part, &read), length >= complete);
    assert_string_equal(buffer_string(&read), length >= complete ? content.data : "");
    buffer_fini(&part);
    buffer_fini(&read);
  }
  memset(archive.data + SIZE_FIELD, '7', 12);
  assert_false(tar_read_file(&archive, &content));
  buffer_fini(&content);
  buffer_fini(&archive);
}

static void users_are_found_by_name_or_number(void **state) {
  (void)state;
  const char *passwd = "\nbroken\nshort:x:1\nroot:x:0:0::/root:/bin/sh\napple:x:7:8::/:\n"
                       "huge:x:99999999999:1::/:\n\napp:x:1000:1001";
  const struct {
    const char *user;
    bool found;
    struct user_ids ids;
  } cases[] = {
      {"", true, {0, 0}},          {"root", true, {0, 0}},
      {"app", true, {1000, 1001}}, {"1000", true, {1000, 1001}},
      {"app:5", true, {1000, 5}},  {"app:staff", true, {1000, 1001}},
      {"4321", true, {4321, 0}},   {"4321:9", true, {4321, 9}},
      {"ap", false, {0, 0}},       {"short", false, {0, 0}},
      {"huge", false, {0, 0}},     {"99999999999999999999999", false, {0, 0}},
  };
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    struct user_ids ids;
    assert_int_equal(passwd_find_ids(cases[i].user, passwd, &ids), cases[i].found);
    assert_int_equal(ids.uid, cases[i].ids.uid);
    assert_int_equal(ids.gid, cases[i].ids.gid);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(frames_arrive_whole_however_they_are_cut),
      cmocka_unit_test(nothing_is_delivered_after_a_malformed_header),
      cmocka_unit_test(progress_is_summed_over_layers),
      cmocka_unit_test(a_failure_inside_the_reply_is_an_error),
      cmocka_unit_test(lines_and_layers_are_bounded),
      cmocka_unit_test(a_file_is_read_from_an_archive_only_when_complete),
      cmocka_unit_test(users_are_found_by_name_or_number),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
