#include "runner/search/os/charset.h"

#include <stdlib.h>
#include <windows.h>

#include "core/memory.h"
#include "workspace/os/win32/wide.h"

/* GBK is GB18030 without its four-byte forms. */
enum { PAGE_GB18030 = 54936, PAGE_GBK = 936 };

struct charset {
  UINT page;
};

struct charset *charset_open(unsigned code_page) {
  if (code_page == PAGE_GB18030 && !IsValidCodePage(code_page)) code_page = PAGE_GBK;
  if (!IsValidCodePage(code_page)) return NULL;
  struct charset *charset = memory_alloc(sizeof *charset);
  charset->page = code_page;
  return charset;
}

void charset_close(struct charset *charset) {
  free(charset);
}

bool charset_convert(struct charset *charset, const char *bytes, size_t length,
                     struct buffer *text) {
  wide_char units[2];
  int count = MultiByteToWideChar(charset->page, MB_ERR_INVALID_CHARS, bytes, (int)length, units,
                                  COUNT_OF(units));
  if (count <= 0) return false;
  char *character = wide_to_text(units, (size_t)count);
  buffer_append_string(text, character);
  free(character);
  return true;
}
