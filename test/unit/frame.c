#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#include "core/bytes.h"
#include "wire/frame.h"

static size_t random_below(unsigned *seed, size_t bound) {
  return (size_t)rand_r(seed) % bound;
}

static bool encode_again(void *out, const struct frame *frame) {
  frame_encode(out, frame);
  return true;
}

static bool count_and_stop(void *count, const struct frame *frame) {
  (void)frame;
  ++*(int *)count;
  return false;
}

static void add_random_frame(struct buffer *out, unsigned *seed) {
  static char payload[WIRE_MAX_JSON];
  struct frame frame = {(enum frame_type)(FRAME_REQUEST + random_below(seed, FRAME_PONG)),
                        (uint32_t)rand_r(seed) << 1, payload, 0};
  size_t most = random_below(seed, 20) ? 40 : WIRE_MAX_CHUNK;
  if (frame.type == FRAME_CREDIT) frame.length = 4;
  if (frame.type == FRAME_REQUEST || frame.type == FRAME_DATA || frame.type == FRAME_REPLY ||
      frame.type == FRAME_FAILURE) {
    frame.length = 1 + random_below(seed, most);
  }
  for (size_t i = 0; i < frame.length; i++) payload[i] = (char)rand_r(seed);
  frame_encode(out, &frame);
}

/* Feeds the bytes in random pieces, and encodes what comes out. */
static bool transcode(const struct buffer *in, struct buffer *out, unsigned *seed) {
  struct frame_decoder decoder = {0};
  struct error error = {0};
  size_t most = random_below(seed, 2) ? 12 : 100000;
  for (size_t at = 0, length; at < in->length && !error.code; at += length) {
    length = size_min(random_below(seed, most), in->length - at);
    bool goes_on = frame_decode(&decoder, in->data + at, length, encode_again, out, &error);
    assert_int_equal(goes_on, error.code == FAIL_NONE);
    assert_true(decoder.partial.length <= WIRE_HEADER_BYTES + WIRE_MAX_JSON);
  }
  frame_decoder_fini(&decoder);
  return error.code == FAIL_NONE;
}

static void frames_survive_any_split(void **state) {
  (void)state;
  for (unsigned round = 1; round <= 200; round++) {
    unsigned seed = round;
    struct buffer sent = {0}, received = {0};
    for (int i = 0; i < 30; i++) add_random_frame(&sent, &seed);
    assert_true(transcode(&sent, &received, &seed));
    assert_int_equal(received.length, sent.length);
    assert_memory_equal(received.data, sent.data, sent.length);
    buffer_fini(&sent);
    buffer_fini(&received);
  }
}

static void damaged_bytes_give_only_frames_that_were_there(void **state) {
  (void)state;
  int refused = 0;
  for (unsigned round = 1; round <= 500; round++) {
    unsigned seed = round;
    struct buffer sent = {0}, received = {0};
    for (int i = 0; i < 10; i++) add_random_frame(&sent, &seed);
    sent.data[random_below(&seed, size_min(sent.length, 100))] = (char)rand_r(&seed);
    refused += !transcode(&sent, &received, &seed);
    assert_true(received.length <= sent.length);
    assert_memory_equal(buffer_string(&received), sent.data, received.length);
    buffer_fini(&sent);
    buffer_fini(&received);
  }
  assert_in_range(refused, 50, 450);
}

static void a_bad_header_is_refused_before_its_payload(void **state) {
  (void)state;
  static const uint32_t cases[][2] = {
      {0, 0},
      {FRAME_PONG + 1, 0},
      {FRAME_DATA, 0},
      {FRAME_DATA, WIRE_MAX_CHUNK + 1},
      {FRAME_PING, 1},
      {FRAME_CREDIT, 3},
      {FRAME_REPLY, UINT32_MAX},
      {FRAME_REPLY, WIRE_MAX_JSON + 1},
  };
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    char header[WIRE_HEADER_BYTES] = {(char)cases[i][0]};
    bytes_put_u32(header + 5, cases[i][1]);
    struct frame_decoder decoder = {0};
    struct error error = {0};
    int count = 0;
    assert_false(frame_decode(&decoder, header, sizeof header, count_and_stop, &count, &error));
    assert_int_equal(error.code, FAIL_BACKEND);
    assert_int_equal(count, 0);
    frame_decoder_fini(&decoder);
  }
}

static void the_layout_is_the_documented_one(void **state) {
  (void)state;
  struct buffer out = {0};
  frame_encode_credit(&out, 0x01020304, 0x0a0b0c0d);
  assert_int_equal(out.length, 13);
  assert_memory_equal(out.data, "\x04\x01\x02\x03\x04\0\0\0\x04\x0a\x0b\x0c\x0d", 13);
  buffer_fini(&out);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(frames_survive_any_split),
      cmocka_unit_test(damaged_bytes_give_only_frames_that_were_there),
      cmocka_unit_test(a_bad_header_is_refused_before_its_payload),
      cmocka_unit_test(the_layout_is_the_documented_one),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
