#include "runner/search/os/gb18030_table.h"

#include <stdlib.h>
#include <windows.h>

#include "core/memory.h"
#include "workspace/os/win32/wide.h"

/* GBK is GB18030 without its four-byte forms. */
enum { PAGE_GB18030 = 54936, PAGE_GBK = 936 };

struct gb18030_table {
  UINT page;
};

struct gb18030_table *gb18030_table_open(void) {
  struct gb18030_table *table = memory_alloc(sizeof *table);
  table->page = IsValidCodePage(PAGE_GB18030) ? PAGE_GB18030 : PAGE_GBK;
  return table;
}

void gb18030_table_close(struct gb18030_table *table) {
  free(table);
}

/* By its first two bytes, which may be cut off. */
static size_t character_size(const uint8_t *bytes, size_t length) {
  if (bytes[0] <= 0x80 || bytes[0] == 0xFF) return 1;
  return length > 1 && bytes[1] >= '0' && bytes[1] <= '9' ? 4 : 2;
}

static bool convert_character(UINT page, const char *bytes, size_t size, struct buffer *text) {
  if (size == 1) {
    if ((uint8_t)*bytes >= 0x80) return false;
    buffer_append(text, bytes, 1);
    return true;
  }
  wide_char units[2];
  int count =
      MultiByteToWideChar(page, MB_ERR_INVALID_CHARS, bytes, (int)size, units, COUNT_OF(units));
  if (count <= 0) return false;
  char *character = wide_to_text(units, (size_t)count);
  buffer_append_string(text, character);
  free(character);
  return true;
}

size_t gb18030_table_convert(struct gb18030_table *table, const char *bytes, size_t length,
                             struct buffer *text, bool *is_invalid) {
  *is_invalid = false;
  size_t at = 0;
  for (size_t size; at < length; at += size) {
    size = character_size((const uint8_t *)bytes + at, length - at);
    if (size > length - at) break;
    *is_invalid = !convert_character(table->page, bytes + at, size, text);
    if (*is_invalid) break;
  }
  return at;
}
