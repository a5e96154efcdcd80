#include "runner/search/scanner.h"

#include <stdlib.h>

#include "core/memory.h"
#include "runner/disk/os/file.h"
#include "runner/search/excerpt.h"
#include "runner/search/prefilter.h"
#include "workspace/utf8.h"

/* What starts anew with each file. */
struct progress {
  size_t decoded; /* how much of the scanner's `text` is UTF-8; the rest waits for the decoder */
  bool is_ascii;  /* that part is known to be */
  uint64_t line_number, unreported;
  bool line_is_cut, line_has_matched, only_counts;
  unsigned lines_after; /* that are still owed to the last match */
  size_t lines_passed;  /* since the last one that was reported */
};

struct scanner {
  struct matcher *matcher;
  struct prefilter prefilter;
  struct decoder decoder;
  unsigned context_lines;
  line_handler *on_line;
  void *context;

  struct progress file;
  struct buffer text, excerpt;
  struct buffer cut_line_head;                           /* in case it turns out to be context */
  struct buffer lines_before[SCANNER_MAX_CONTEXT_LINES]; /* a ring of the last that were passed */
};

struct scanner *scanner_new(const struct scan_request *request, line_handler *on_line,
                            void *context, struct error *error) {
  struct matcher *matcher = matcher_new(request->pattern, "pattern", request->watchdog, error);
  if (!matcher) return NULL;
  struct scanner *scanner = memory_alloc(sizeof *scanner);
  scanner->matcher = matcher;
  prefilter_init(&scanner->prefilter, request->pattern);
  scanner->decoder.watchdog = request->watchdog;
  scanner->decoder.legacy.code_page = request->legacy_code_page;
  scanner->context_lines = (unsigned)size_min(request->context_lines, SCANNER_MAX_CONTEXT_LINES);
  scanner->on_line = on_line;
  scanner->context = context;
  return scanner;
}

void scanner_free(struct scanner *scanner) {
  if (!scanner) return;
  matcher_free(scanner->matcher);
  decoder_fini(&scanner->decoder);
  buffer_fini(&scanner->text);
  buffer_fini(&scanner->excerpt);
  buffer_fini(&scanner->cut_line_head);
  for (size_t i = 0; i < SCANNER_MAX_CONTEXT_LINES; i++) buffer_fini(&scanner->lines_before[i]);
  free(scanner);
}

static void report(struct scanner *scanner, enum line_role role, uint64_t number,
                   const struct buffer *excerpt) {
  if (!scanner->on_line(scanner->context, role, number, buffer_string(excerpt)))
    scanner->file.only_counts = true;
}

static void report_match(struct scanner *scanner, const struct line *line, size_t match) {
  struct progress *file = &scanner->file;
  if (file->only_counts) {
    file->unreported++;
    return;
  }
  for (size_t back = size_min(file->lines_passed, scanner->context_lines); back > 0; back--) {
    size_t place = (file->lines_passed - back) % SCANNER_MAX_CONTEXT_LINES;
    report(scanner, LINE_BEFORE, file->line_number - back, &scanner->lines_before[place]);
  }
  excerpt_make(&scanner->excerpt, line, match);
  report(scanner, LINE_MATCH, file->line_number, &scanner->excerpt);
  file->lines_passed = 0;
  file->lines_after = scanner->context_lines;
}

/* Takes the excerpt of a line that does not match, and leaves another buffer in its place. */
static void pass_excerpt(struct scanner *scanner, struct buffer *excerpt) {
  struct progress *file = &scanner->file;
  if (file->lines_after > 0) {
    file->lines_after--;
    report(scanner, LINE_AFTER, file->line_number, excerpt);
    return;
  }
  struct buffer *kept = &scanner->lines_before[file->lines_passed++ % SCANNER_MAX_CONTEXT_LINES];
  struct buffer oldest = *kept;
  *kept = *excerpt;
  *excerpt = oldest;
}

/* Returns where the next line starts. */
static const char *pass_line(struct scanner *scanner, const char *from, const char *end) {
  const char *ending = line_end(from, end);
  excerpt_make(&scanner->excerpt, &(struct line){.text = from, .length = (size_t)(ending - from)},
               0);
  pass_excerpt(scanner, &scanner->excerpt);
  scanner->file.line_number++;
  return line_next(ending, end);
}

/* Goes over lines that do not match. Only the first and the last few can be context. */
static void pass_lines(struct scanner *scanner, const char *from, const char *end, bool ends_file) {
  if (scanner->file.only_counts) return;
  while (from < end && scanner->file.lines_after > 0) from = pass_line(scanner, from, end);
  if (ends_file) return;
  const char *last_few = end;
  for (unsigned count = 0; count < scanner->context_lines && last_few > from; count++)
    last_few = line_previous(from, last_few);
  scanner->file.line_number += lines_count(from, last_few);
  while (last_few < end) last_few = pass_line(scanner, last_few, end);
}

static enum scan scan_of(enum match match) {
  if (match == MATCH_INTERRUPTED) return SCAN_STOPPED;
  return match == MATCH_TOO_COMPLEX ? SCAN_UNREADABLE : SCAN_DONE;
}

static enum scan scan_lines(struct scanner *scanner, const char *from, const char *end,
                            bool ends_file) {
  struct prefilter_pass pass;
  prefilter_begin(&pass, &scanner->prefilter, from, end, scanner->file.is_ascii);
  bool is_ruled_out = scanner->prefilter.count == 0 &&
                      matcher_rules_out(scanner->matcher, from, (size_t)(end - from));
  for (const char *at = is_ruled_out ? end : from, *hit; (hit = prefilter_next(&pass, at)) < end;) {
    const char *start = line_start(at, hit), *ending = line_end(hit, end);
    struct line line = {.text = start, .length = (size_t)(ending - start)};
    size_t offset;
    enum match match = matcher_find(scanner->matcher, &line, &offset);
    at = line_next(ending, end);
    if (match == MATCH_NONE) continue;
    if (match != MATCH_FOUND) return scan_of(match);
    pass_lines(scanner, from, start, false);
    report_match(scanner, &line, offset);
    scanner->file.line_number++;
    from = at;
  }
  pass_lines(scanner, from, end, ends_file);
  return SCAN_DONE;
}

/* Scans the start of the text, which is a piece of a long line. */
static enum scan scan_piece(struct scanner *scanner, size_t length, bool cut_after) {
  struct progress *file = &scanner->file;
  struct line line = {scanner->text.data, length, file->line_is_cut, cut_after};
  if (!line.cut_before) excerpt_make(&scanner->cut_line_head, &line, 0);

  const char *end = line.text + length;
  struct prefilter_pass pass;
  prefilter_begin(&pass, &scanner->prefilter, line.text, end, file->is_ascii);
  if (!file->line_has_matched && prefilter_next(&pass, line.text) < end) {
    size_t offset;
    enum match match = matcher_find(scanner->matcher, &line, &offset);
    if (scan_of(match) != SCAN_DONE) return scan_of(match);
    file->line_has_matched = match == MATCH_FOUND;
    if (file->line_has_matched) report_match(scanner, &line, offset);
  }

  file->line_is_cut = cut_after;
  if (cut_after) return SCAN_DONE;
  if (!file->line_has_matched && !file->only_counts) pass_excerpt(scanner, &scanner->cut_line_head);
  file->line_has_matched = false;
  file->line_number++;
  return SCAN_DONE;
}

static void drop_text(struct scanner *scanner, size_t length) {
  buffer_consume(&scanner->text, length);
  scanner->file.decoded -= length;
}

/* Scans and drops the lines that are complete. The first `seen` bytes hold no line end. */
static enum scan scan_text(struct scanner *scanner, size_t seen, bool is_last) {
  struct progress *file = &scanner->file;
  const char *text = buffer_string(&scanner->text), *end = text + file->decoded;
  if (!is_last && end > text && end[-1] == '\r') end--; /* its LF may be in the next block */
  const char *from = text, *stop = is_last ? end : line_start(text + seen, end);
  if (!is_last && stop == text + seen) stop = text;

  enum scan result = SCAN_DONE;
  if (file->line_is_cut && stop > text) {
    const char *ending = line_end(text + seen, stop);
    result = scan_piece(scanner, (size_t)(ending - text), false);
    from = line_next(ending, stop);
  }
  if (result == SCAN_DONE && from < stop) result = scan_lines(scanner, from, stop, is_last);
  if (result != SCAN_DONE || is_last) return result;

  size_t unfinished = (size_t)(end - stop);
  drop_text(scanner, (size_t)(stop - text));
  if (unfinished <= SCANNER_MAX_LINE_BYTES) return SCAN_DONE;
  result = scan_piece(scanner, unfinished, true);
  drop_text(scanner, utf8_start_of(scanner->text.data, unfinished - SCANNER_OVERLAP_BYTES));
  return result;
}

static enum scan scan_blocks(struct scanner *scanner, handle opened, uint64_t size) {
  struct progress *file = &scanner->file;
  struct buffer *text = &scanner->text;
  for (uint64_t offset = 0;; offset += SCANNER_BLOCK_BYTES) {
    /* Asking for no more than there is saves the read that would only find the end. */
    bool is_last = size > 0 && size - offset <= SCANNER_BLOCK_BYTES;
    size_t space = is_last ? (size_t)(size - offset) : SCANNER_BLOCK_BYTES, length;
    char *block = buffer_reserve(text, SCANNER_BLOCK_BYTES);
    if (file_read(opened, offset, block, space, &length)) return SCAN_UNREADABLE;
    buffer_truncate(text, text->length + length);
    is_last |= length < space;
    if (offset == 0 && !decoder_begin(&scanner->decoder, text)) return SCAN_BINARY;

    size_t kept = file->decoded;
    file->decoded = decoder_convert(&scanner->decoder, text, kept, is_last);
    file->is_ascii = scanner->decoder.was_ascii && (kept == 0 || file->is_ascii);
    if (!watchdog_allows(scanner->decoder.watchdog)) return SCAN_STOPPED;
    enum scan result = scan_text(scanner, kept > 0 ? kept - 1 : 0, is_last);
    if (result != SCAN_DONE || is_last) return result;
  }
}

enum scan scanner_scan(struct scanner *scanner, handle file, uint64_t size, uint64_t *unreported) {
  buffer_truncate(&scanner->text, 0);
  scanner->file = (struct progress){.line_number = 1};
  enum scan result = scan_blocks(scanner, file, size);
  *unreported = scanner->file.unreported;
  return result;
}
