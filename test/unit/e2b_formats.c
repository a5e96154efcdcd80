#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "backends/e2b/formats/events.h"
#include "backends/e2b/formats/records.h"
#include "backends/e2b/formats/reply.h"
#include "core/bytes.h"
#include "core/memory.h"

struct transcript {
  struct event_decoder decoder;
  struct buffer text;
  struct error error;
};

static void on_event(struct event_decoder *decoder, const struct process_event *event) {
  struct buffer *text = &container_of(decoder, struct transcript, decoder)->text;
  buffer_printf(text, "[%d %u ", (int)event->type, (unsigned)event->pid);
  buffer_append(text, event->bytes, event->length);
  buffer_append_string(text, "]");
}

/* Feeds the bytes in pieces of one size. */
static struct transcript decode(const struct buffer *bytes, size_t piece) {
  struct transcript result = {.decoder.on_event = on_event};
  for (size_t at = 0; at < bytes->length && !result.error.code; at += piece) {
    event_decode(&result.decoder, bytes->data + at, size_min(piece, bytes->length - at),
                 &result.error);
  }
  event_decoder_fini(&result.decoder);
  return result;
}

static struct buffer sample_stream(void) {
  struct buffer bytes = {0};
  envelope_append(&bytes, "{\"event\":{\"start\":{\"pid\":7}}}");
  envelope_append(&bytes, "{\"event\":{\"keepalive\":{}}}");
  envelope_append(&bytes, "{\"event\":{\"data\":{\"stdout\":\"YQ==\"}}}");
  envelope_append(&bytes, "{\"event\":{\"data\":{\"stdout\":\"YmM=\"}}}");
  envelope_append(&bytes, "{\"event\":{\"data\":{\"stderr\":\"ZGVm\"}}}");
  envelope_append(&bytes, "{\"event\":{\"end\":{\"exited\":true,\"status\":\"exit status 0\"}}}");
  buffer_append_string(&bytes, "ignored");
  return bytes;
}

static void events_are_the_same_however_the_stream_is_cut(void **state) {
  (void)state;
  struct buffer bytes = sample_stream();
  for (size_t piece = 1; piece <= bytes.length; piece++) {
    struct transcript result = decode(&bytes, piece);
    assert_int_equal(result.error.code, FAIL_NONE);
    assert_string_equal(result.text.data, "[0 7 ][1 0 a][1 0 bc][2 0 def][3 0 exit status 0]");
    buffer_fini(&result.text);
  }
  buffer_fini(&bytes);
}

static void malformed_events_are_refused(void **state) {
  (void)state;
  static const char *const events[] = {
      "",
      "[]",
      "{\"event\":{\"start\":{}}}",
      "{\"event\":{\"start\":{\"pid\":4294967296}}}",
      "{\"event\":{\"data\":{\"stdout\":\"Y\"}}}",
      "{\"event\":{\"data\":{\"stdout\":\"Y*==\"}}}",
      "{\"event\":{\"data\":{\"stdout\":\"    \"}}}",
  };
  for (size_t i = 0; i < COUNT_OF(events); i++) {
    struct buffer bytes = {0};
    envelope_append(&bytes, events[i]);
    struct transcript result = decode(&bytes, bytes.length);
    assert_string_equal(result.error.reason, "runner.misbehaved");
    assert_int_equal(result.text.length, 0);
    buffer_fini(&bytes);
  }
}

static void an_envelope_past_the_limit_is_refused_at_its_header(void **state) {
  (void)state;
  char header[ENVELOPE_HEADER_BYTES] = {0};
  struct buffer bytes = {header, sizeof header, 0};
  bytes_put_u32(header + 1, ENVELOPE_MAX_BYTES);
  assert_int_equal(decode(&bytes, 1).error.code, FAIL_NONE);
  bytes_put_u32(header + 1, ENVELOPE_MAX_BYTES + 1);
  assert_int_equal(decode(&bytes, 1).error.code, FAIL_BACKEND);
}

static void a_damaged_stream_gives_one_result_however_it_is_cut(void **state) {
  (void)state;
  uint32_t seed = 1;
  for (int round = 0; round < 5000; round++) {
    struct buffer bytes = sample_stream();
    seed = seed * 1664525 + 1013904223;
    bytes.data[(seed >> 8) % bytes.length] = (char)(seed >> 24);
    struct transcript whole = decode(&bytes, bytes.length);
    struct transcript cut = decode(&bytes, 1 + (size_t)round % 11);
    assert_string_equal(whole.error.message, cut.error.message);
    assert_string_equal(buffer_string(&whole.text), buffer_string(&cut.text));
    buffer_fini(&whole.text);
    buffer_fini(&cut.text);
    buffer_fini(&bytes);
  }
}

static void input_is_sent_as_base64(void **state) {
  (void)state;
  struct buffer body = {0};
  input_append(&body, 7, "\0\377hi", 4);
  assert_string_equal(body.data, "{\"process\":{\"pid\":7},\"input\":{\"stdin\":\"AP9oaQ==\"}}");
  buffer_fini(&body);
}

static int64_t end_of(const char *text) {
  cJSON *record = cJSON_CreateObject();
  cJSON_AddStringToObject(record, "endAt", text);
  int64_t end = record_read_end(record);
  cJSON_Delete(record);
  return end;
}

static void an_end_is_read_in_any_zone_or_not_at_all(void **state) {
  (void)state;
  assert_int_equal(end_of("2001-09-09T01:46:40Z"), 1000000000);
  assert_int_equal(end_of("2001-09-09T09:46:40.123456789+08:00"), 1000000000);
  assert_int_equal(end_of("2001-09-08T22:16:40-03:30"), 1000000000);
  static const char *const bad[] = {"", "2001-09-09", "2001-09-09T01:46:40", "soon"};
  for (size_t i = 0; i < COUNT_OF(bad); i++) assert_int_equal(end_of(bad[i]), -1);
}

/* Checks envd's address, or the reason for having none. */
static void assert_access(const char *id, const char *json, const char *expected) {
  cJSON *record = cJSON_Parse(json);
  cJSON *settings = cJSON_Parse("{\"domain\":\"e2b.app\"}");
  struct sandbox sandbox = {0};
  struct error error = {0};
  (void)snprintf(sandbox.id, sizeof sandbox.id, "%s", id);
  record_read_access(record, settings, &sandbox, &error);
  assert_string_equal(json_string(sandbox.access, "url", error.reason), expected);
  cJSON_Delete(sandbox.access);
  cJSON_Delete(settings);
  cJSON_Delete(record);
}

static void envd_is_addressed_by_checked_parts_alone(void **state) {
  (void)state;
  assert_access("i1", "{\"envdAccessToken\":\"t\",\"domain\":null}", "https://sandbox.e2b.app");
  assert_access("i1", "{\"envdAccessToken\":\"t\",\"domain\":\"a.test\"}",
                "https://49983-i1.a.test");
  assert_access("i1/", "{\"envdAccessToken\":\"t\"}", "e2b.not-e2b");
  assert_access("i1", "{\"envdAccessToken\":\"t\",\"domain\":\"a@b.test\"}", "e2b.not-e2b");
  assert_access("i1", "<html>", "e2b.not-e2b");
  assert_access("i1", "{\"envdAccessToken\":\"t\\r\\nA: b\"}", "e2b.unsecured");
  assert_access("i1", "{}", "e2b.unsecured");
}

static void the_longest_labels_are_read_back_and_longer_ones_are_not(void **state) {
  (void)state;
  struct provider provider = {.installation = (char[]){"i"}, .machine = (char[]){"m"}};
  struct sandbox made = {0};
  struct sandbox read = {0};
  memset(made.conversation, '_', sizeof made.conversation - 1);
  memset(made.stamp, 'f', sizeof made.stamp - 1);
  cJSON *record = record_for_create(&provider, &made);
  cJSON_AddStringToObject(record, "sandboxID", "i1");
  assert_true(record_read_listed(record, &provider, &read));
  assert_string_equal(read.conversation, made.conversation);
  assert_string_equal(read.stamp, made.stamp);

  char *longer = string_format("%sf", made.stamp);
  cJSON *labels = cJSON_GetObjectItem(record, "metadata");
  cJSON_ReplaceItemInObject(labels, "chatluna-stamp", cJSON_CreateString(longer));
  assert_false(record_read_listed(record, &provider, &read));
  free(longer);
  cJSON_Delete(record);
}

static uint64_t delay_of(const char *header) {
  struct e2b_reply reply = {0};
  char *head = string_format("HTTP/1.1 429 Slow\r\nRetry-After: %s\r\n\r\n", header);
  http_head_feed(&reply.http.head, head, strlen(head));
  uint64_t delay_ms = reply_delay_ms(&reply);
  free(head);
  reply_fini(&reply);
  return delay_ms;
}

static void a_delay_is_in_seconds_and_cannot_overflow(void **state) {
  (void)state;
  assert_int_equal(delay_of("2"), 2000);
  assert_int_equal(delay_of("-2"), 0);
  assert_int_equal(delay_of("later"), 0);
  assert_int_equal(delay_of("99999999999999999999999"), 24 * 3600 * 1000);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(events_are_the_same_however_the_stream_is_cut),
      cmocka_unit_test(malformed_events_are_refused),
      cmocka_unit_test(an_envelope_past_the_limit_is_refused_at_its_header),
      cmocka_unit_test(a_damaged_stream_gives_one_result_however_it_is_cut),
      cmocka_unit_test(input_is_sent_as_base64),
      cmocka_unit_test(an_end_is_read_in_any_zone_or_not_at_all),
      cmocka_unit_test(envd_is_addressed_by_checked_parts_alone),
      cmocka_unit_test(the_longest_labels_are_read_back_and_longer_ones_are_not),
      cmocka_unit_test(a_delay_is_in_seconds_and_cannot_overflow),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
