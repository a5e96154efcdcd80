#include "backends/kubernetes/formats/websocket.h"

#include <ctype.h>
#include <openssl/evp.h>
#include <openssl/sha.h>
#include <string.h>

enum opcode {
  OPCODE_CONTINUATION = 0,
  OPCODE_BINARY = 2,
  OPCODE_CLOSE = 8,
  OPCODE_PING = 9,
  OPCODE_PONG = 10,
};

enum {
  /* In a header's first byte. */
  FINAL_BIT = 0x80,
  RESERVED_BITS = 0x70,
  OPCODE_BITS = 0x0f,
  CONTROL_BIT = 0x08,
  /* In its second. */
  MASKED_BIT = 0x80,
  LENGTH_IN_2_BYTES = 126,
  LENGTH_IN_8_BYTES = 127,

  KEY_DIGITS = 24,
  ACCEPT_DIGITS = 28,
};

#define ACCEPT_SUFFIX "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"

void websocket_append_offer(struct buffer *request, const struct websocket_offer *offer) {
  uint8_t key[KEY_DIGITS + 1];
  (void)EVP_EncodeBlock(key, offer->nonce, sizeof offer->nonce);
  buffer_printf(request,
                "Connection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\n"
                "Sec-WebSocket-Key: %s\r\nSec-WebSocket-Protocol: %s\r\n",
                (const char *)key, offer->protocol);
}

/* Whether a header lists this token, which is in lower case. */
static bool has_token(const struct http_head *head, const char *name, const char *token) {
  for (const char *item = http_head_find(head, name); item && *item;) {
    item += strspn(item, ", \t");
    size_t length = strcspn(item, ", \t"), same = 0;
    while (same < length && tolower((unsigned char)item[same]) == token[same]) same++;
    if (same == length && !token[same]) return true;
    item += length;
  }
  return false;
}

static bool has_value(const struct http_head *head, const char *name, const char *value) {
  const char *found = http_head_find(head, name);
  return found && strcmp(found, value) == 0;
}

const char *websocket_check_upgrade(const struct http_head *head,
                                    const struct websocket_offer *offer) {
  uint8_t text[KEY_DIGITS + sizeof ACCEPT_SUFFIX], digest[SHA_DIGEST_LENGTH] = {0};
  uint8_t accept[ACCEPT_DIGITS + 1];
  (void)EVP_EncodeBlock(text, offer->nonce, sizeof offer->nonce);
  memcpy(text + KEY_DIGITS, ACCEPT_SUFFIX, sizeof ACCEPT_SUFFIX);
  (void)SHA1(text, sizeof text - 1, digest);
  (void)EVP_EncodeBlock(accept, digest, sizeof digest);

  if (!has_token(head, "upgrade", "websocket") || !has_token(head, "connection", "upgrade"))
    return "an upgrade to something else";
  if (!has_value(head, "sec-websocket-accept", (const char *)accept))
    return "an answer to another key";
  if (http_head_find(head, "sec-websocket-extensions")) return "an extension that was not offered";
  if (!has_value(head, "sec-websocket-protocol", offer->protocol))
    return "a protocol that was not offered";
  return NULL;
}

static void append_header(struct buffer *out, enum opcode opcode, const uint8_t *mask,
                          uint64_t length) {
  uint8_t header[WEBSOCKET_MAX_HEADER_BYTES] = {(uint8_t)(FINAL_BIT | opcode)};
  size_t extra = length < LENGTH_IN_2_BYTES ? 0 : length <= UINT16_MAX ? 2 : 8;
  uint64_t short_length = extra == 0 ? length : extra == 2 ? LENGTH_IN_2_BYTES : LENGTH_IN_8_BYTES;
  header[1] = (uint8_t)(MASKED_BIT | short_length);
  for (size_t i = 0; i < extra; i++) header[2 + i] = (uint8_t)(length >> 8 * (extra - 1 - i));
  memcpy(header + 2 + extra, mask, WEBSOCKET_MASK_BYTES);
  buffer_append(out, header, 2 + extra + WEBSOCKET_MASK_BYTES);
}

/* Masks while it copies, a word at a time. `offset` is that of the bytes in their payload. */
static void append_masked(struct buffer *out, const uint8_t *mask, size_t offset, const char *bytes,
                          size_t length) {
  uint8_t pattern[sizeof(uint64_t)];
  for (size_t i = 0; i < sizeof pattern; i++)
    pattern[i] = mask[(offset + i) % WEBSOCKET_MASK_BYTES];
  uint64_t wide, word;
  memcpy(&wide, pattern, sizeof wide);

  char *masked = buffer_reserve(out, length);
  size_t at = 0;
  for (; length - at >= sizeof word; at += sizeof word) {
    memcpy(&word, bytes + at, sizeof word);
    word ^= wide;
    memcpy(masked + at, &word, sizeof word);
  }
  for (; at < length; at++) masked[at] = (char)(bytes[at] ^ pattern[at % sizeof pattern]);
  buffer_truncate(out, out->length + length);
}

void websocket_append_message(struct buffer *out, const uint8_t mask[WEBSOCKET_MASK_BYTES],
                              uint8_t first, const char *bytes, size_t length) {
  append_header(out, OPCODE_BINARY, mask, (uint64_t)length + 1);
  first ^= mask[0];
  buffer_append(out, &first, 1);
  append_masked(out, mask, 1, bytes, length);
}

void websocket_append_pong(struct buffer *out, const uint8_t mask[WEBSOCKET_MASK_BYTES],
                           const char *bytes, size_t length) {
  append_header(out, OPCODE_PONG, mask, length);
  append_masked(out, mask, 0, bytes, length);
}

static bool is_header_complete(const struct websocket_decoder *self) {
  if (self->header_length < 2) return false;
  uint8_t length = self->header[1];
  size_t extra = length == LENGTH_IN_2_BYTES ? 2 : length == LENGTH_IN_8_BYTES ? 8 : 0;
  return self->header_length == 2 + extra;
}

/* Returns what is wrong with the header, or NULL. */
static const char *begin_frame(struct websocket_decoder *self) {
  const uint8_t *header = self->header;
  if (header[0] & RESERVED_BITS) return "a frame with a reserved bit";
  if (header[1] & MASKED_BIT) return "a masked frame";
  uint64_t length = self->header_length == 2 ? header[1] : 0;
  for (size_t i = 2; i < self->header_length; i++) length = length << 8 | header[i];

  bool is_final = header[0] & FINAL_BIT;
  unsigned opcode = header[0] & OPCODE_BITS;
  if (opcode >= OPCODE_CLOSE && opcode <= OPCODE_PONG) {
    if (!is_final || length > WEBSOCKET_MAX_CONTROL_BYTES)
      return "a control frame that is too long";
    self->control_length = 0;
  } else if (opcode == OPCODE_BINARY || opcode == OPCODE_CONTINUATION) {
    if (self->is_fragmented != (opcode == OPCODE_CONTINUATION)) return "a fragment out of place";
    if (!self->is_fragmented) self->message_bytes = 0;
    if (length > WEBSOCKET_MAX_MESSAGE_BYTES - self->message_bytes)
      return "a message that is too long";
    self->is_fragmented = !is_final;
  } else {
    return "a frame that is not binary";
  }
  self->frame_left = (size_t)length;
  return NULL;
}

size_t websocket_decode(struct websocket_decoder *self, const char *bytes, size_t length,
                        struct websocket_event *event) {
  *event = (struct websocket_event){WEBSOCKET_NOTHING, NULL, 0};
  size_t used = 0;
  while (!self->fault && !is_header_complete(self)) {
    if (used == length) return used;
    self->header[self->header_length++] = (uint8_t)bytes[used++];
    if (is_header_complete(self)) self->fault = begin_frame(self);
  }
  if (self->fault) {
    *event = (struct websocket_event){WEBSOCKET_INVALID, self->fault, strlen(self->fault)};
    return length;
  }

  size_t taken = size_min(self->frame_left, length - used);
  self->frame_left -= taken;
  unsigned opcode = self->header[0] & OPCODE_BITS;
  if (opcode & CONTROL_BIT) {
    memcpy(self->control + self->control_length, bytes + used, taken);
    self->control_length += taken;
    if (self->frame_left == 0 && opcode != OPCODE_PONG) {
      *event = (struct websocket_event){opcode == OPCODE_PING ? WEBSOCKET_PING : WEBSOCKET_CLOSE,
                                        self->control, self->control_length};
    }
  } else if (taken > 0) {
    *event = (struct websocket_event){self->message_bytes ? WEBSOCKET_MORE : WEBSOCKET_MESSAGE,
                                      bytes + used, taken};
    self->message_bytes += taken;
  }
  if (self->frame_left == 0) self->header_length = 0;
  return used + taken;
}
