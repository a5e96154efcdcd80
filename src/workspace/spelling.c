#include "workspace/spelling.h"

#include <stdlib.h>
#include <string.h>

#include "workspace/utf8.h"

enum { ESCAPE_BASE = 0xEF00 };

/* Only bytes above ASCII are escaped, so no spelling hides a slash, a dot or a NUL. */
static bool is_escape(uint32_t character) {
  return character >= ESCAPE_BASE + 0x80 && character <= ESCAPE_BASE + 0xFF;
}

char *spelling_encode(const char *bytes) {
  struct buffer spelled = {0};
  for (const char *end = bytes + strlen(bytes); bytes < end;) {
    uint32_t character;
    size_t size = utf8_decode(bytes, (size_t)(end - bytes), &character);
    if (size == 0 || is_escape(character)) {
      character = ESCAPE_BASE + (uint8_t)*bytes;
      size = 1;
    }
    utf8_append(&spelled, character);
    bytes += size;
  }
  return buffer_take(&spelled);
}

char *spelling_decode(const char *spelled) {
  struct buffer bytes = {0};
  for (const char *end = spelled + strlen(spelled); spelled < end;) {
    uint32_t character;
    size_t size = utf8_decode(spelled, (size_t)(end - spelled), &character);
    bool escaped = size > 0 && is_escape(character);
    uint8_t byte = escaped ? (uint8_t)(character - ESCAPE_BASE) : (uint8_t)*spelled;
    buffer_append(&bytes, &byte, 1);
    spelled += escaped ? size : 1;
  }
  return buffer_take(&bytes);
}

void spelling_add(cJSON *object, const char *key, const char *bytes) {
  char *spelled = spelling_encode(bytes);
  cJSON_AddStringToObject(object, key, spelled);
  free(spelled);
}
