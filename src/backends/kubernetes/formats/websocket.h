/* A client's side of WebSocket (RFC 6455), for binary messages and with no extensions. It does no
 * I/O, and holds no message: data is passed on where it lies. */
#pragma once

#include <stdint.h>

#include "net/head.h"

enum {
  WEBSOCKET_NONCE_BYTES = 16,
  WEBSOCKET_MASK_BYTES = 4,
  WEBSOCKET_MAX_HEADER_BYTES = 14,
  WEBSOCKET_MAX_CONTROL_BYTES = 125,
  WEBSOCKET_MAX_MESSAGE_BYTES = 16 * 1024 * 1024,
};

struct websocket_offer {
  uint8_t nonce[WEBSOCKET_NONCE_BYTES]; /* random */
  const char *protocol;
};

/* Appends the headers that ask for the upgrade, each with its line break. */
void websocket_append_offer(struct buffer *request, const struct websocket_offer *);
/* What is wrong with the head of a 101 reply to that offer, or NULL. */
const char *websocket_check_upgrade(const struct http_head *, const struct websocket_offer *);

/* These append one whole frame, under a mask that must be random. A message is `first` and then the
 * bytes, so that a channel's number costs no copy. */
void websocket_append_message(struct buffer *out, const uint8_t mask[WEBSOCKET_MASK_BYTES],
                              uint8_t first, const char *bytes, size_t length);
void websocket_append_pong(struct buffer *out, const uint8_t mask[WEBSOCKET_MASK_BYTES],
                           const char *bytes, size_t length);

enum websocket_event_type {
  WEBSOCKET_NOTHING,
  WEBSOCKET_MESSAGE, /* a message's first bytes, at least one; an empty message gives no event */
  WEBSOCKET_MORE,    /* further bytes of it */
  WEBSOCKET_PING,    /* with its whole payload */
  WEBSOCKET_CLOSE,   /* the same */
  WEBSOCKET_INVALID, /* `bytes` is a string that says what came */
};

struct websocket_event {
  enum websocket_event_type type;
  const char *bytes; /* valid until the next call, and while the input is */
  size_t length;
};

/* All zeroes is a fresh decoder. It owns no memory. */
struct websocket_decoder {
  uint8_t header[WEBSOCKET_MAX_HEADER_BYTES];
  char control[WEBSOCKET_MAX_CONTROL_BYTES];
  size_t header_length, control_length;
  size_t frame_left;    /* of the payload */
  size_t message_bytes; /* that have been passed on */
  bool is_fragmented;   /* a message awaits its last frame */
  const char *fault;
};

/* Decodes up to one event, and returns how many of the bytes it used: at least one, if given any.
 * After WEBSOCKET_INVALID it gives that event for all input. */
size_t websocket_decode(struct websocket_decoder *, const char *bytes, size_t length,
                        struct websocket_event *);
