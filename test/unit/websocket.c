#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdlib.h>
#include <string.h>

#include "backends/kubernetes/formats/websocket.h"
#include "core/memory.h"

#define BYTES(literal) literal, sizeof(literal) - 1

/* The key, its answer and the mask are the examples of RFC 6455. */
static const struct websocket_offer OFFER = {"the sample nonce", "v4.channel.k8s.io"};
static const uint8_t MASK[] = {0x37, 0xfa, 0x21, 0x3d};
#define UPGRADE "Upgrade: websocket\r\nConnection: Upgrade\r\n"
#define ACCEPT "Sec-WebSocket-Accept: s3pPLMBiTxaQ9kYGzzhZRbK+xOo=\r\n"
#define PROTOCOL "Sec-WebSocket-Protocol: v4.channel.k8s.io\r\n"

static void the_offer_has_the_key_and_the_protocol(void **state) {
  (void)state;
  struct buffer request = {0};
  websocket_append_offer(&request, &OFFER);
  assert_string_equal(request.data,
                      "Connection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\n"
                      "Sec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==\r\n" PROTOCOL);
  buffer_fini(&request);
}

static void only_the_upgrade_that_was_offered_is_accepted(void **state) {
  (void)state;
  static const struct {
    const char *headers, *fault;
  } cases[] = {
      {UPGRADE ACCEPT PROTOCOL, "none"},
      {"UPGRADE: WebSocket\r\nconnection: keep-alive, upgrade\r\n" ACCEPT PROTOCOL, "none"},
      {"Upgrade: SPDY/3.1\r\nConnection: Upgrade\r\n" ACCEPT PROTOCOL, "something else"},
      {"Upgrade: websockets\r\nConnection: Upgrade\r\n" ACCEPT PROTOCOL, "something else"},
      {"Upgrade: web\r\nConnection: Upgrade\r\n" ACCEPT PROTOCOL, "something else"},
      {"Upgrade: websocket\r\nConnection: ,\r\n" ACCEPT PROTOCOL, "something else"},
      {UPGRADE PROTOCOL, "another key"},
      {UPGRADE "Sec-WebSocket-Accept: S3pPLMBiTxaQ9kYGzzhZRbK+xOo=\r\n" PROTOCOL, "another key"},
      {UPGRADE ACCEPT, "a protocol"},
      {UPGRADE ACCEPT "Sec-WebSocket-Protocol: channel.k8s.io\r\n", "a protocol"},
      {UPGRADE ACCEPT PROTOCOL "Sec-WebSocket-Extensions: permessage-deflate\r\n", "an extension"},
  };
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    char *text = string_format("HTTP/1.1 101 Switching Protocols\r\n%s\r\n", cases[i].headers);
    struct http_head head = {0};
    http_head_feed(&head, text, strlen(text));
    const char *fault = websocket_check_upgrade(&head, &OFFER);
    assert_non_null(strstr(fault ? fault : "none", cases[i].fault));
    http_head_fini(&head);
    free(text);
  }
}

static void a_pong_is_masked(void **state) {
  (void)state;
  static const char expected[] = "\x8a\x85\x37\xfa\x21\x3d\x7f\x9f\x4d\x51\x58";
  struct buffer out = {0};
  websocket_append_pong(&out, MASK, BYTES("Hello"));
  assert_int_equal(out.length, sizeof expected - 1);
  assert_memory_equal(out.data, expected, out.length);
  buffer_fini(&out);
}

static void a_message_is_one_masked_frame_with_the_shortest_length(void **state) {
  (void)state;
  static const struct {
    size_t payload;
    const char *header;
    size_t header_length;
  } cases[] = {
      {1, BYTES("\x82\x81")},
      {10, BYTES("\x82\x8a")},
      {125, BYTES("\x82\xfd")},
      {126, BYTES("\x82\xfe\x00\x7e")},
      {65535, BYTES("\x82\xfe\xff\xff")},
      {65536, BYTES("\x82\xff\0\0\0\0\0\x01\0\0")},
  };
  static char payload[65536];
  for (size_t i = 0; i < sizeof payload; i++) payload[i] = (char)(i * 7 + 3);
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    struct buffer out = {0};
    websocket_append_message(&out, MASK, (uint8_t)payload[0], payload + 1, cases[i].payload - 1);
    size_t start = cases[i].header_length + sizeof MASK;
    assert_int_equal(out.length, start + cases[i].payload);
    assert_memory_equal(out.data, cases[i].header, cases[i].header_length);
    assert_memory_equal(out.data + cases[i].header_length, MASK, sizeof MASK);
    for (size_t at = 0; at < cases[i].payload; at++)
      out.data[start + at] = (char)(out.data[start + at] ^ MASK[at % sizeof MASK]);
    assert_memory_equal(out.data + start, payload, cases[i].payload);
    buffer_fini(&out);
  }
}

/* Each event is a sign and its bytes, but further bytes of a message have no sign. */
static void assert_decodes(const char *wire, size_t length, const char *expected) {
  static const char *const signs[] = {"", "|", "", "?", ".", "!"};
  for (size_t piece = 1; piece <= length; piece++) {
    struct websocket_decoder decoder = {0};
    struct websocket_event event = {0};
    struct buffer events = {0};
    for (size_t at = 0; at < length && event.type != WEBSOCKET_INVALID;) {
      size_t used = websocket_decode(&decoder, wire + at, size_min(piece, length - at), &event);
      assert_in_range(used, 1, piece);
      at += used;
      buffer_append_string(&events, signs[event.type]);
      buffer_append(&events, event.bytes, event.length);
    }
    assert_string_equal(buffer_string(&events), expected);
    buffer_fini(&events);
  }
}

static void messages_arrive_however_they_are_cut(void **state) {
  (void)state;
  assert_decodes(BYTES("\x82\x03one\x82\x00\x82\x7e\x00\x03two\x82\x7f\0\0\0\0\0\0\0\x01!"),
                 "|one|two|!");
  assert_decodes(BYTES("\x89\x00\x8a\x02no\x89\x02hi\x88\x02\x03\xe8"), "??hi.\x03\xe8");
}

static void fragments_make_one_message_and_pings_may_come_between(void **state) {
  (void)state;
  assert_decodes(BYTES("\x02\x00\x00\x03Hel\x89\x00\x00\x00\x80\x02lo\x82\x01x"), "|Hel?lo|x");
}

static void what_the_protocol_forbids_ends_the_decoding(void **state) {
  (void)state;
  assert_decodes(BYTES("\xc2\x01x"), "!a frame with a reserved bit");
  assert_decodes(BYTES("\x82\x81maskx"), "!a masked frame");
  assert_decodes(BYTES("\x81\x01x"), "!a frame that is not binary");
  assert_decodes(BYTES("\x8b\x00"), "!a frame that is not binary");
  assert_decodes(BYTES("\x80\x01x"), "!a fragment out of place");
  assert_decodes(BYTES("\x02\x01x\x82\x01y"), "|x!a fragment out of place");
  assert_decodes(BYTES("\x09\x00"), "!a control frame that is too long");
  assert_decodes(BYTES("\x89\x7e\x00\x7e"), "!a control frame that is too long");

  struct websocket_decoder decoder = {0};
  struct websocket_event event;
  (void)websocket_decode(&decoder, BYTES("\x81\x00"), &event);
  (void)websocket_decode(&decoder, BYTES("\x82\x01x"), &event);
  assert_int_equal(event.type, WEBSOCKET_INVALID);
}

static void a_message_is_capped_over_all_its_fragments(void **state) {
  (void)state;
  assert_decodes(BYTES("\x82\x7f\0\0\0\0\x01\0\0\0x"), "|x");
  assert_decodes(BYTES("\x82\x7f\0\0\0\0\x01\0\0\x01x"), "!a message that is too long");
  assert_decodes(BYTES("\x02\x01x\x80\x7f\0\0\0\0\x01\0\0\0y"), "|x!a message that is too long");
  assert_decodes(BYTES("\x82\x7f\0\0\0\x01\0\0\0\x01x"), "!a message that is too long");
  assert_decodes(BYTES("\x82\x7f\xff\xff\xff\xff\xff\xff\xff\xffx"), "!a message that is too long");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(the_offer_has_the_key_and_the_protocol),
      cmocka_unit_test(only_the_upgrade_that_was_offered_is_accepted),
      cmocka_unit_test(a_pong_is_masked),
      cmocka_unit_test(a_message_is_one_masked_frame_with_the_shortest_length),
      cmocka_unit_test(messages_arrive_however_they_are_cut),
      cmocka_unit_test(fragments_make_one_message_and_pings_may_come_between),
      cmocka_unit_test(what_the_protocol_forbids_ends_the_decoding),
      cmocka_unit_test(a_message_is_capped_over_all_its_fragments),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
