#pragma once

#include <stdarg.h>

#include "core/attributes.h"

/* Growable bytes; all zeroes is an empty buffer. Once `data` exists, a NUL follows its contents. */
struct buffer {
  char *data;
  size_t length;
  size_t capacity;
};

void buffer_append(struct buffer *, const void *bytes, size_t length);
/* Appends `source` and empties it. An empty buffer trades storage with it, and copies nothing. */
void buffer_move(struct buffer *, struct buffer *source);
void buffer_append_string(struct buffer *, const char *text);
void buffer_printf(struct buffer *, const char *format, ...) PRINTF_LIKE(2, 3);
void buffer_vprintf(struct buffer *, const char *format, va_list arguments) PRINTF_LIKE(2, 0);

/* Makes room for `extra` bytes at the end and returns it. buffer_truncate() then keeps them. */
char *buffer_reserve(struct buffer *, size_t extra);
/* Sets the length, which is at most what was there or reserved. */
void buffer_truncate(struct buffer *, size_t length);
/* Drops the first `length` bytes, and moves the rest. */
void buffer_consume(struct buffer *, size_t length);

/* The contents as a string, never NULL. */
const char *buffer_string(const struct buffer *);
/* Hands the contents to the caller, never NULL, and leaves the buffer empty. */
char *buffer_take(struct buffer *);
/* Frees the contents and leaves the buffer empty. */
void buffer_fini(struct buffer *);
