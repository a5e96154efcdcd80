#include "workspace/os/win32/wide.h"

#include <stdbool.h>
#include <string.h>

#include "core/memory.h"
#include "workspace/utf8.h"

enum { HIGH_HALF = 0xD800, LOW_HALF = 0xDC00, HALF_BITS = 10, FIRST_PAIRED = 0x10000 };

static bool is_half(uint32_t unit, uint32_t first) {
  return unit >> HALF_BITS == first >> HALF_BITS;
}

/* Returns how many bytes it took. */
static size_t decode(const char *text, size_t length, uint32_t *character) {
  size_t size = utf8_decode(text, length, character);
  if (size > 0) return size;
  const uint8_t *bytes = (const uint8_t *)text;
  bool is_lone_half = bytes[0] == 0xED && (bytes[1] & 0xE0) == 0xA0 && (bytes[2] & 0xC0) == 0x80;
  *character =
      is_lone_half ? 0xD000 | (bytes[1] & 0x3F) << 6 | (bytes[2] & 0x3F) : UTF8_REPLACEMENT;
  return is_lone_half ? 3 : 1;
}

wide_char *wide_from_text(const char *text) {
  const char *end = text + strlen(text);
  wide_char *units = memory_alloc((size_t)(end - text + 1) * sizeof *units);
  for (wide_char *next = units; text < end;) {
    uint32_t character;
    text += decode(text, (size_t)(end - text), &character);
    if (character >= FIRST_PAIRED) {
      *next++ = (wide_char)(HIGH_HALF + ((character - FIRST_PAIRED) >> HALF_BITS));
      character = LOW_HALF + character % (1U << HALF_BITS);
    }
    *next++ = (wide_char)character;
  }
  return units;
}

wide_char *wide_from_path(const char *path) {
  wide_char *units = wide_from_text(path);
  for (wide_char *at = units; *at; at++) {
    if (*at == '/') *at = '\\';
  }
  return units;
}

char *wide_to_text(const wide_char *units, size_t count) {
  struct buffer text = {0};
  for (size_t i = 0; i < count; i++) {
    uint32_t character = units[i];
    if (is_half(character, HIGH_HALF) && i + 1 < count && is_half(units[i + 1], LOW_HALF))
      character = FIRST_PAIRED + ((character - HIGH_HALF) << HALF_BITS) + (units[++i] - LOW_HALF);
    utf8_append(&text, character);
  }
  return buffer_take(&text);
}
