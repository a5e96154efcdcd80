#include "runner/search/os/gb18030_table.h"

#include <errno.h>
#include <stdlib.h>

#include "core/memory.h"
#include "runner/search/os/posix/iconv_library.h"
#include "workspace/utf8.h"

struct gb18030_table {
  struct iconv_library library;
  iconv_t converter;
};

struct gb18030_table *gb18030_table_open(void) {
  struct gb18030_table *table = memory_alloc(sizeof *table);
  if (iconv_library_find(&table->library)) {
    table->converter = table->library.open("UTF-8", "GB18030");
    if (table->converter != (iconv_t)-1) return table;
  }
  free(table);
  return NULL;
}

void gb18030_table_close(struct gb18030_table *table) {
  (void)table->library.close(table->converter);
  free(table);
}

size_t gb18030_table_convert(struct gb18030_table *table, const char *bytes, size_t length,
                             struct buffer *text, bool *is_invalid) {
  char *input = (char *)bytes;
  size_t left = length, space = length * UTF8_MAX_BYTES;
  char *output = buffer_reserve(text, space);
  size_t result = table->library.convert(table->converter, &input, &left, &output, &space);
  *is_invalid = result == (size_t)-1 && errno == EILSEQ;
  buffer_truncate(text, (size_t)(output - text->data));
  return length - left;
}
