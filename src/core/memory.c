#include "core/memory.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "core/buffer.h"

static void *checked(void *block) {
  if (!block) abort();
  return block;
}

void *memory_alloc(size_t size) {
  return checked(calloc(1, size ? size : 1));
}

void *memory_resize(void *block, size_t size) {
  return checked(realloc(block, size ? size : 1));
}

char *string_copy(const char *text) {
  return text ? string_copy_n(text, strlen(text)) : NULL;
}

char *string_copy_n(const char *text, size_t length) {
  char *copy = memory_alloc(length + 1);
  if (length) memcpy(copy, text, length);
  return copy;
}

char *string_format(const char *format, ...) {
  struct buffer text = {0};
  va_list arguments;
  va_start(arguments, format);
  buffer_vprintf(&text, format, arguments);
  va_end(arguments);
  return buffer_take(&text);
}
