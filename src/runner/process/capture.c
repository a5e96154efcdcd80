#include "runner/process/capture.h"

#include "workspace/utf8.h"

void capture_append(struct capture *capture, const char *bytes, size_t length) {
  capture->total += length;
  size_t for_head = size_min(length, capture->head_limit - capture->head.length);
  buffer_append(&capture->head, bytes, for_head);

  struct buffer *tail = &capture->tail;
  size_t for_tail = size_min(length - for_head, capture->tail_limit);
  if (tail->length + for_tail > 2 * capture->tail_limit)
    buffer_consume(tail, tail->length + for_tail - capture->tail_limit);
  buffer_append(tail, bytes + length - for_tail, for_tail);
}

struct excerpt capture_excerpt(const struct capture *capture) {
  struct excerpt excerpt = {
      .head = buffer_string(&capture->head),
      .head_length = capture->head.length,
      .tail = buffer_string(&capture->tail),
      .tail_length = capture->tail.length,
      .omitted = capture->total - capture->head.length - capture->tail.length,
  };
  excerpt_limit_tail(&excerpt, capture->tail_limit);
  return excerpt;
}

void capture_fini(struct capture *capture) {
  buffer_fini(&capture->head);
  buffer_fini(&capture->tail);
}

/* Takes up to `available` from `*wanted`, and returns how much. */
static uint64_t take(uint64_t *wanted, uint64_t available) {
  uint64_t taken = *wanted < available ? *wanted : available;
  *wanted -= taken;
  return taken;
}

void excerpt_skip(struct excerpt *excerpt, uint64_t length) {
  size_t of_head = (size_t)take(&length, excerpt->head_length);
  excerpt->head += of_head;
  excerpt->head_length -= of_head;
  excerpt->omitted -= take(&length, excerpt->omitted);
  size_t of_tail = (size_t)take(&length, excerpt->tail_length);
  excerpt->tail += of_tail;
  excerpt->tail_length -= of_tail;
}

void excerpt_limit_tail(struct excerpt *excerpt, size_t length) {
  size_t excess = excerpt->tail_length - size_min(length, excerpt->tail_length);
  excerpt->tail += excess;
  excerpt->tail_length -= excess;
  excerpt->omitted += excess;
}

static void align_gap(struct excerpt *excerpt) {
  size_t unfinished = utf8_unfinished_length(excerpt->head, excerpt->head_length);
  excerpt->head_length -= unfinished;
  excerpt->omitted += unfinished;

  size_t stray = utf8_stray_length(excerpt->tail, excerpt->tail_length);
  excerpt_limit_tail(excerpt, excerpt->tail_length - stray);
}

void excerpt_export(struct excerpt excerpt, struct buffer *bytes, cJSON *counts) {
  if (excerpt.omitted > 0) align_gap(&excerpt);
  buffer_append(bytes, excerpt.head, excerpt.head_length);
  buffer_append(bytes, excerpt.tail, excerpt.tail_length);

  size_t tail = excerpt.omitted > 0 ? excerpt.tail_length : 0;
  size_t head = excerpt.head_length + excerpt.tail_length - tail;
  cJSON_AddNumberToObject(counts, "head", (double)head);
  cJSON_AddNumberToObject(counts, "omitted", (double)excerpt.omitted);
  cJSON_AddNumberToObject(counts, "tail", (double)tail);
}
