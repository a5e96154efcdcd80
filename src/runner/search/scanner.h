/* Finds the matching lines of one file after another, in memory that does not grow with them. */
#pragma once

#include "runner/search/decoder.h"
#include "runner/search/matcher.h"
#include "workspace/os/folder.h"

enum {
  SCANNER_BLOCK_BYTES = DECODER_SAMPLE_BYTES,
  /* A longer line is searched in pieces, each of which repeats the end of the one before. */
  SCANNER_MAX_LINE_BYTES = 256 * 1024,
  SCANNER_OVERLAP_BYTES = 4096,
  SCANNER_MAX_CONTEXT_LINES = 20,
};

enum line_role { LINE_MATCH, LINE_BEFORE, LINE_AFTER };

/* Gets each line once and in order, or an excerpt of a long one. Returning false asks for no more
 * lines of this file, whose matches are then only counted. */
typedef bool line_handler(void *context, enum line_role, uint64_t number, const char *excerpt);

struct scan_request {
  const char *pattern;
  unsigned context_lines, legacy_code_page;
  struct watchdog watchdog;
};

struct scanner;

/* For one thread. NULL with an error if the pattern is not valid. */
struct scanner *scanner_new(const struct scan_request *, line_handler *, void *context,
                            struct error *);
/* NULL is harmless. */
void scanner_free(struct scanner *);

enum scan { SCAN_DONE, SCAN_STOPPED, SCAN_BINARY, SCAN_UNREADABLE };

/* Reads `size` bytes, or to the end if that is 0, as it is for the kernel's own files. Counts the
 * matches that the handler did not get in `*unreported`. */
enum scan scanner_scan(struct scanner *, handle file, uint64_t size, uint64_t *unreported);
