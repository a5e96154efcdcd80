#include "runner/search/os/gb18030.h"

#include <stdbool.h>
#include <stdlib.h>
#include <windows.h>

#include "workspace/os/win32/wide.h"
#include "workspace/utf8.h"

/* GBK is GB18030 without its four-byte forms. */
enum { PAGE_GB18030 = 54936, PAGE_GBK = 936 };

/* By its first two bytes, which may be cut off. */
static size_t character_size(const uint8_t *bytes, size_t length) {
  if (bytes[0] <= 0x80 || bytes[0] == 0xFF) return 1;
  return length > 1 && bytes[1] >= '0' && bytes[1] <= '9' ? 4 : 2;
}

static bool convert(UINT page, const char *bytes, size_t size, struct buffer *text) {
  wide_char units[2];
  int count =
      MultiByteToWideChar(page, MB_ERR_INVALID_CHARS, bytes, (int)size, units, COUNT_OF(units));
  if (count <= 0) return false;
  char *character = wide_to_text(units, (size_t)count);
  buffer_append_string(text, character);
  free(character);
  return true;
}

size_t gb18030_decode(const char *bytes, size_t length, struct buffer *text, size_t *errors) {
  UINT page = IsValidCodePage(PAGE_GB18030) ? PAGE_GB18030 : PAGE_GBK;
  size_t at = 0;
  for (size_t size; at < length; at += size) {
    size = character_size((const uint8_t *)bytes + at, length - at);
    if (size > length - at) break;
    if ((uint8_t)bytes[at] < 0x80) {
      buffer_append(text, bytes + at, 1);
    } else if (size == 1 || !convert(page, bytes + at, size, text)) {
      utf8_append(text, UTF8_REPLACEMENT);
      ++*errors;
      size = 1;
    }
  }
  return at;
}
