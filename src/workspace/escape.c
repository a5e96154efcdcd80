#include "workspace/escape.h"

#include <stdlib.h>
#include <string.h>

#include "workspace/utf8.h"

enum { ESCAPE_BASE = 0xEF00 };

/* Only bytes above ASCII are escaped, so no escape hides a slash, a dot or a NUL. */
static bool is_escape(uint32_t character) {
  return character >= ESCAPE_BASE + 0x80 && character <= ESCAPE_BASE + 0xFF;
}

char *escape_encode(const char *bytes) {
  struct buffer escaped = {0};
  for (const char *end = bytes + strlen(bytes); bytes < end;) {
    uint32_t character;
    size_t size = utf8_decode(bytes, (size_t)(end - bytes), &character);
    if (size == 0 || is_escape(character)) {
      character = ESCAPE_BASE + (uint8_t)*bytes;
      size = 1;
    }
    utf8_append(&escaped, character);
    bytes += size;
  }
  return buffer_take(&escaped);
}

char *escape_decode(const char *escaped) {
  struct buffer bytes = {0};
  for (const char *end = escaped + strlen(escaped); escaped < end;) {
    uint32_t character;
    size_t size = utf8_decode(escaped, (size_t)(end - escaped), &character);
    bool is_byte = size > 0 && is_escape(character);
    uint8_t byte = is_byte ? (uint8_t)(character - ESCAPE_BASE) : (uint8_t)*escaped;
    buffer_append(&bytes, &byte, 1);
    escaped += is_byte ? size : 1;
  }
  return buffer_take(&bytes);
}

void escape_add(cJSON *object, const char *key, const char *bytes) {
  char *escaped = escape_encode(bytes);
  cJSON_AddStringToObject(object, key, escaped);
  free(escaped);
}
