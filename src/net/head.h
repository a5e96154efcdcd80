/* The head of an HTTP/1 reply, read from pieces of any size. It does no I/O. */
#pragma once

#include <stdbool.h>

#include "core/buffer.h"

enum { HTTP_MAX_HEAD_BYTES = 32 * 1024 };

enum http_head_state { HTTP_HEAD_PARTIAL, HTTP_HEAD_COMPLETE, HTTP_HEAD_INVALID };

/* All zeroes is a head of which nothing has come. */
struct http_head {
  enum http_head_state state;
  int status; /* 0 until the first line is complete */

  /* Private. */
  struct buffer lines; /* each trimmed and ended by a NUL */
  size_t line_start, bytes_seen;
};

/* Returns how many of the bytes belong to the head. */
size_t http_head_feed(struct http_head *, const char *bytes, size_t length);
/* The value of the first such header, or NULL. `name` is in lower case. */
const char *http_head_find(const struct http_head *, const char *name);
/* Leaves it as new. */
void http_head_fini(struct http_head *);
