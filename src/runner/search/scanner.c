#include "runner/search/scanner.h"

#include <string.h>

#include "runner/disk/os/file.h"
#include "runner/search/decoder.h"
#include "workspace/utf8.h"

enum { CHARACTERS_BEFORE_MATCH = 100 };

static const char ELLIPSIS[] = "\xE2\x80\xA6";

/* Where the text ends if it has at most an excerpt's characters from `from` on. */
static size_t excerpt_end(const struct line *line, size_t from) {
  uint32_t character;
  for (size_t count = 0; count < SCANNER_EXCERPT_CHARACTERS && from < line->length; count++)
    from += utf8_decode(line->text + from, line->length - from, &character);
  return from;
}

static size_t excerpt_start(const struct line *line, size_t match) {
  if (excerpt_end(line, 0) == line->length) return 0;
  for (size_t count = 0; count < CHARACTERS_BEFORE_MATCH && match > 0; count++)
    match = utf8_start_of(line->text, match - 1);
  return match;
}

static bool report(const struct scanner *scanner, const struct line *line, size_t match) {
  size_t start = excerpt_start(line, match), end = excerpt_end(line, start);
  struct buffer excerpt = {0};
  if (start > 0 || line->cut_before) buffer_append_string(&excerpt, ELLIPSIS);
  buffer_append(&excerpt, line->text + start, end - start);
  if (end < line->length || line->cut_after) buffer_append_string(&excerpt, ELLIPSIS);
  for (size_t i = 0; i < excerpt.length; i++) {
    if (!excerpt.data[i]) excerpt.data[i] = ' ';
  }
  bool going = scanner->on_match(scanner->context, scanner->line_number, buffer_string(&excerpt));
  buffer_fini(&excerpt);
  return going;
}

static enum scan scan_line(struct scanner *scanner, const char *text, size_t length,
                           bool cut_after) {
  struct line line = {text, length, scanner->line_is_cut, cut_after};
  size_t start;
  enum match match = matcher_find(scanner->matcher, &line, &start);
  if (match == MATCH_INTERRUPTED) return SCAN_STOPPED;
  if (match == MATCH_TOO_COMPLEX) return SCAN_UNREADABLE;
  bool is_new = match == MATCH_FOUND && !scanner->line_has_matched;
  if (is_new && !report(scanner, &line, start)) return SCAN_STOPPED;

  scanner->line_is_cut = cut_after;
  scanner->line_has_matched = cut_after && (is_new || scanner->line_has_matched);
  scanner->line_number += !cut_after;
  return SCAN_DONE;
}

static const char *find_byte(const char *from, const char *end, char byte) {
  const char *found = memchr(from, byte, (size_t)(end - from));
  return found ? found : end;
}

/* Scans and drops the lines that are complete. They end in LF, CRLF or CR. */
static enum scan scan_whole_lines(struct scanner *scanner, bool is_last) {
  const char *text = buffer_string(&scanner->text), *end = text + scanner->text.length;
  bool ruled_out = matcher_rules_out(scanner->matcher, text, scanner->text.length);
  if (ruled_out && is_last) return SCAN_DONE;
  if (!is_last && end > text && end[-1] == '\r') end--; /* its LF may be in the next block */
  const char *at = text, *lf = find_byte(at, end, '\n'), *cr = find_byte(at, end, '\r');
  enum scan result = SCAN_DONE;
  while (result == SCAN_DONE && at < end) {
    if (lf < at) lf = find_byte(at, end, '\n');
    if (cr < at) cr = find_byte(at, end, '\r');
    const char *line_end = cr < lf ? cr : lf;
    if (line_end == end && !is_last) break;
    if (ruled_out && !scanner->line_is_cut)
      scanner->line_number++;
    else
      result = scan_line(scanner, at, (size_t)(line_end - at), false);
    at = line_end == end ? end : line_end + (line_end[0] == '\r' && line_end[1] == '\n' ? 2 : 1);
  }
  buffer_consume(&scanner->text, (size_t)(at - text));
  return result;
}

static enum scan scan_text(struct scanner *scanner, bool is_last) {
  struct buffer *text = &scanner->text;
  enum scan result = scan_whole_lines(scanner, is_last);
  if (result != SCAN_DONE || is_last || text->length <= SCANNER_MAX_LINE_BYTES) return result;
  result = scan_line(scanner, text->data, text->length, true);
  buffer_consume(text, utf8_start_of(text->data, text->length - SCANNER_OVERLAP_BYTES));
  return result;
}

enum scan scanner_scan(struct scanner *scanner, handle file) {
  char *block = buffer_reserve(&scanner->block, SCANNER_BLOCK_BYTES);
  buffer_truncate(&scanner->text, 0);
  scanner->line_number = 1;
  scanner->line_is_cut = scanner->line_has_matched = false;

  enum encoding encoding = ENCODING_UNMARKED;
  for (uint64_t offset = 0;;) {
    size_t length, mark = 0;
    if (file_read(file, offset, block, SCANNER_BLOCK_BYTES, &length)) return SCAN_UNREADABLE;
    if (offset == 0) encoding = decoder_detect(block, length, &mark);
    if (encoding == ENCODING_BINARY) return SCAN_BINARY;
    bool is_last = length < SCANNER_BLOCK_BYTES;
    size_t taken =
        mark + decoder_convert(&encoding, block + mark, length - mark, is_last, &scanner->text);
    bool has_ended = is_last && taken == length;
    enum scan result = scan_text(scanner, has_ended);
    if (result != SCAN_DONE || has_ended) return result;
    if (!matcher_may_go_on(scanner->matcher)) return SCAN_STOPPED;
    offset += taken;
  }
}

void scanner_fini(struct scanner *scanner) {
  buffer_fini(&scanner->text);
  buffer_fini(&scanner->block);
}
