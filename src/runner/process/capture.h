/* Keeps the head and the tail of a stream of any length in bounded memory. It does no I/O. */
#pragma once

#include <stdint.h>

#include "core/buffer.h"
#include "core/json.h"

/* Set the two limits and leave the rest zero. */
struct capture {
  size_t head_limit, tail_limit;
  struct buffer head;
  struct buffer tail; /* up to twice its limit, so that it is seldom moved */
  uint64_t total;
};

/* A stream as its head, a gap and its tail. It borrows the bytes. */
struct excerpt {
  const char *head, *tail;
  size_t head_length, tail_length;
  uint64_t omitted;
};

void capture_append(struct capture *, const char *bytes, size_t length);
struct excerpt capture_excerpt(const struct capture *);
void capture_fini(struct capture *);

/* Drops the stream's first `length` bytes, or all if there are fewer. */
void excerpt_skip(struct excerpt *, uint64_t length);
/* Widens the gap until the tail has at most `length` bytes. */
void excerpt_limit_tail(struct excerpt *, size_t length);
/* Appends head and tail to `bytes`, and adds the counts `head`, `omitted` and `tail` to an object.
 * A UTF-8 character that the gap cuts is omitted whole. With no gap, all counts as head. */
void excerpt_export(struct excerpt, struct buffer *bytes, cJSON *counts);
