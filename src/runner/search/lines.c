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

uint64_t lines_count(const char *from, const char *end) {
  uint64_t count = 0;
  while (end - from > VECTOR_BYTES) {
    /* Each byte counts the line ends in its place, so a round must end before one can overflow. */
    vector counts = {0};
    size_t steps = size_min((size_t)(end - from - 1) / VECTOR_BYTES, UINT8_MAX);
    for (; steps > 0; steps--, from += VECTOR_BYTES)
      counts -= mark(from, '\n') | (mark(from, '\r') & ~mark(from + 1, '\n'));
    for (unsigned i = 0; i < VECTOR_BYTES; i++) count += counts[i];
  }
  for (; from < end; from++) count += is_line_end(*from) && !is_crlf(from, end);
  return count;
}
