#include "runner/search/excerpt.h"

#include "workspace/utf8.h"

enum { MAX_CHARACTERS = 300, CHARACTERS_BEFORE_MATCH = 100 };

static const char ELLIPSIS[] = "\xE2\x80\xA6";

/* Where the text ends if it has at most an excerpt's characters from `from` on. */
static size_t excerpt_end(const struct line *line, size_t from) {
  if (line->length - from <= MAX_CHARACTERS) return line->length;
  uint32_t character;
  for (size_t count = 0; count < MAX_CHARACTERS && from < line->length; count++)
    from += utf8_decode(line->text + from, line->length - from, &character);
  return from;
}

static size_t excerpt_start(const struct line *line, size_t match) {
  if (excerpt_end(line, 0) == line->length) return 0;
  for (size_t count = 0; count < CHARACTERS_BEFORE_MATCH && match > 0; count++)
    match = utf8_start_of(line->text, match - 1);
  return match;
}

void excerpt_make(struct buffer *excerpt, const struct line *line, size_t match) {
  size_t start = excerpt_start(line, match), end = excerpt_end(line, start);
  buffer_truncate(excerpt, 0);
  if (start > 0 || line->cut_before) buffer_append_string(excerpt, ELLIPSIS);
  buffer_append(excerpt, line->text + start, end - start);
  if (end < line->length || line->cut_after) buffer_append_string(excerpt, ELLIPSIS);
  for (size_t i = 0; i < excerpt->length; i++) {
    if (!excerpt->data[i]) excerpt->data[i] = ' ';
  }
}
