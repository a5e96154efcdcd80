#include "core/buffer.h"

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"

enum { MIN_CAPACITY = 64 };

char *buffer_reserve(struct buffer *buffer, size_t extra) {
  size_t needed = buffer->length + extra + 1;
  assert(needed > extra);
  if (!buffer->data || needed > buffer->capacity) {
    size_t doubled = buffer->capacity ? buffer->capacity * 2 : MIN_CAPACITY;
    buffer->capacity = needed > doubled ? needed : doubled;
    buffer->data = memory_resize(buffer->data, buffer->capacity);
    buffer->data[buffer->length] = '\0';
  }
  return buffer->data + buffer->length;
}

void buffer_truncate(struct buffer *buffer, size_t length) {
  if (!buffer->data) return;
  assert(length < buffer->capacity);
  buffer->length = length;
  buffer->data[length] = '\0';
}

void buffer_append(struct buffer *buffer, const void *bytes, size_t length) {
  if (length == 0) return;
  memcpy(buffer_reserve(buffer, length), bytes, length);
  buffer_truncate(buffer, buffer->length + length);
}

void buffer_move(struct buffer *buffer, struct buffer *source) {
  if (buffer->length == 0) {
    struct buffer spare = *buffer;
    *buffer = *source;
    *source = spare;
  } else {
    buffer_append(buffer, source->data, source->length);
    buffer_truncate(source, 0);
  }
}

void buffer_append_string(struct buffer *buffer, const char *text) {
  buffer_append(buffer, text, strlen(text));
}

void buffer_printf(struct buffer *buffer, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  buffer_vprintf(buffer, format, arguments);
  va_end(arguments);
}

void buffer_vprintf(struct buffer *buffer, const char *format, va_list arguments) {
  va_list measured;
  va_copy(measured, arguments);
  int length = vsnprintf(NULL, 0, format, measured);
  va_end(measured);
  if (length <= 0) return;
  (void)vsnprintf(buffer_reserve(buffer, (size_t)length), (size_t)length + 1, format, arguments);
  buffer->length += (size_t)length;
}

void buffer_consume(struct buffer *buffer, size_t length) {
  assert(length <= buffer->length);
  if (length == 0) return;
  memmove(buffer->data, buffer->data + length, buffer->length - length);
  buffer_truncate(buffer, buffer->length - length);
}

const char *buffer_string(const struct buffer *buffer) {
  return buffer->data ? buffer->data : "";
}

char *buffer_take(struct buffer *buffer) {
  char *data = buffer->data ? buffer->data : memory_alloc(1);
  *buffer = (struct buffer){0};
  return data;
}

void buffer_fini(struct buffer *buffer) {
  free(buffer->data);
  *buffer = (struct buffer){0};
}
