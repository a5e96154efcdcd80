#include "runner/search/lines.h"

#include "core/attributes.h"
#include "runner/search/vector.h"

static bool is_line_end(char byte) {
  return byte == '\n' || byte == '\r';
}

static vector mark(const char *at, char byte) {
  return vector_equal(vector_load(at), vector_of((uint8_t)byte));
}

static vector mark_line_ends(const char *at) {
  return mark(at, '\n') | mark(at, '\r');
}

const char *line_end(const char *from, const char *end) {
  for (; end - from >= VECTOR_BYTES; from += VECTOR_BYTES) {
    vector marks = mark_line_ends(from);
    if (vector_any(marks)) return from + vector_first(marks);
  }
  while (from < end && !is_line_end(*from)) from++;
  return from;
}

const char *line_start(const char *from, const char *end) {
  for (; end - from >= VECTOR_BYTES; end -= VECTOR_BYTES) {
    vector marks = mark_line_ends(end - VECTOR_BYTES);
    if (vector_any(marks)) return end - VECTOR_BYTES + vector_last(marks) + 1;
  }
  while (end > from && !is_line_end(end[-1])) end--;
  return end;
}

static bool is_crlf(const char *at, const char *end) {
  return end - at >= 2 && at[0] == '\r' && at[1] == '\n';
}

const char *line_next(const char *ending, const char *end) {
  return ending == end ? end : ending + 1 + is_crlf(ending, end);
}

const char *line_previous(const char *from, const char *end) {
  return line_start(from, end - (end - from >= 2 && is_crlf(end - 2, end) ? 2 : 1));
}

static uint64_t sum(vector counts) {
  uint64_t total = 0;
  for (unsigned i = 0; i < VECTOR_BYTES; i++) total += counts[i];
  return total;
}

/* Each byte of a vector counts the line ends in its place, so `end` must come before one can
 * overflow. It reads the byte at `end`. */
static uint64_t count_round(const char *from, const char *end) {
  vector counts = {0}, returns = {0};
  for (const char *at = from; at < end; at += 2 * VECTOR_BYTES) {
    counts -= mark(at, '\n') + mark(at + VECTOR_BYTES, '\n');
    returns |= mark(at, '\r') | mark(at + VECTOR_BYTES, '\r');
  }
  if (!vector_any(returns)) return sum(counts);
  for (const char *at = from; at < end; at += VECTOR_BYTES)
    counts -= mark(at, '\r') & ~mark(at + 1, '\n');
  return sum(counts);
}

uint64_t lines_count(const char *from, const char *end) {
  enum { STEP_BYTES = 2 * VECTOR_BYTES, MAX_STEPS = UINT8_MAX / 2 };
  uint64_t count = 0;
  while (end - from > STEP_BYTES) {
    size_t length = size_min((size_t)(end - from - 1) / STEP_BYTES, MAX_STEPS) * STEP_BYTES;
    count += count_round(from, from + length);
    from += length;
  }
  for (; from < end; from++) count += is_line_end(*from) && !is_crlf(from, end);
  return count;
}
