#include "workspace/utf8.h"

#include <stdbool.h>
#include <string.h>

static bool is_continuation(char byte) {
  return ((uint8_t)byte & 0xC0) == 0x80;
}

/* 1 for a byte that starts no longer character. */
static size_t announced_size(uint8_t lead) {
  if (lead < 0xC2 || lead > 0xF4) return 1;
  if (lead < 0xE0) return 2;
  return lead < 0xF0 ? 3 : 4;
}

size_t utf8_decode(const char *bytes, size_t length, uint32_t *character) {
  static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
  if (length == 0) return 0;
  uint8_t lead = (uint8_t)bytes[0];
  *character = lead;
  if (lead < 0x80) return 1;

  size_t size = announced_size(lead);
  if (size == 1 || size > length) return 0;
  uint32_t value = lead & (0x7FU >> size);
  for (size_t i = 1; i < size; i++) {
    if (!is_continuation(bytes[i])) return 0;
    value = value << 6 | ((uint8_t)bytes[i] & 0x3FU);
  }
  if (value < smallest[size] || value > 0x10FFFF || (value >= 0xD800 && value <= 0xDFFF)) return 0;
  *character = value;
  return size;
}

static uint64_t word_at(const char *bytes) {
  uint64_t word;
  memcpy(&word, bytes, sizeof word);
  return word;
}

size_t utf8_ascii_length(const char *bytes, size_t length) {
  const uint64_t high_bits = 0x8080808080808080U;
  if (length == 0 || (uint8_t)*bytes >= 0x80) return 0;
  const char *at = bytes, *end = bytes + length;
  while (end - at >= 32 &&
         !((word_at(at) | word_at(at + 8) | word_at(at + 16) | word_at(at + 24)) & high_bits))
    at += 32;
  while (end - at >= 8 && !(word_at(at) & high_bits)) at += 8;
  while (at < end && (uint8_t)*at < 0x80) at++;
  return (size_t)(at - bytes);
}

/* Most of what is not ASCII: two bytes, or three that cannot be overlong or a surrogate. */
static size_t common_size(const char *bytes, size_t length) {
  uint8_t lead = (uint8_t)bytes[0];
  if (length < 3 || !is_continuation(bytes[1])) return 0;
  if (lead >= 0xC2 && lead < 0xE0) return 2;
  return lead > 0xE0 && lead < 0xED && is_continuation(bytes[2]) ? 3 : 0;
}

size_t utf8_valid_length(const char *bytes, size_t length) {
  size_t at = 0;
  while (at < length) {
    uint32_t character;
    size_t size = (uint8_t)bytes[at] < 0x80 ? utf8_ascii_length(bytes + at, length - at)
                                            : common_size(bytes + at, length - at);
    if (size == 0) size = utf8_decode(bytes + at, length - at, &character);
    if (size == 0) break;
    at += size;
  }
  return at;
}

void utf8_append(struct buffer *out, uint32_t character) {
  static const uint8_t leads[] = {0, 0, 0xC0, 0xE0, 0xF0};
  size_t size = character < 0x80 ? 1 : character < 0x800 ? 2 : character < 0x10000 ? 3 : 4;
  uint8_t bytes[UTF8_MAX_BYTES];
  for (size_t i = size - 1; i > 0; i--, character >>= 6) bytes[i] = 0x80 | (character & 0x3F);
  bytes[0] = (uint8_t)(leads[size] | character);
  buffer_append(out, bytes, size);
}

size_t utf8_start_of(const char *text, size_t offset) {
  while (offset > 0 && is_continuation(text[offset])) offset--;
  return offset;
}

size_t utf8_unfinished_length(const char *bytes, size_t length) {
  for (size_t count = 1; count <= size_min(length, UTF8_MAX_BYTES - 1); count++) {
    char byte = bytes[length - count];
    if (!is_continuation(byte)) return announced_size((uint8_t)byte) > count ? count : 0;
  }
  return 0;
}

size_t utf8_stray_length(const char *bytes, size_t length) {
  size_t count = 0;
  while (count < size_min(length, UTF8_MAX_BYTES - 1) && is_continuation(bytes[count])) count++;
  return count;
}
