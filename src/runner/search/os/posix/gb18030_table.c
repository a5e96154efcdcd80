#include "runner/search/os/gb18030_table.h"

#include <dlfcn.h>
#include <errno.h>
#include <iconv.h>
#include <stdlib.h>

#include "core/memory.h"
#include "workspace/utf8.h"

struct iconv_library {
  iconv_t (*open)(const char *to, const char *from);
  size_t (*convert)(iconv_t, char **input, size_t *left, char **output, size_t *space);
  int (*close)(iconv_t);
};

#ifdef __APPLE__
/* Every Mac has the library, but linking to it would take Apple's SDK. It stays loaded. */
static bool iconv_library_find(struct iconv_library *library) {
  void *image = dlopen("/usr/lib/libiconv.2.dylib", RTLD_LAZY);
  if (!image) return false;
  library->open = dlsym(image, "iconv_open");
  library->convert = dlsym(image, "iconv");
  library->close = dlsym(image, "iconv_close");
  return library->open && library->convert && library->close;
}
#else
static bool iconv_library_find(struct iconv_library *library) {
  *library = (struct iconv_library){iconv_open, iconv, iconv_close};
  return true;
}
#endif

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
