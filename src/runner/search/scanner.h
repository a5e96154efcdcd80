/* Finds the matching lines of one file after another, in memory that does not grow with them. */
#pragma once

#include "core/buffer.h"
#include "runner/search/matcher.h"
#include "workspace/os/folder.h"

enum {
  SCANNER_BLOCK_BYTES = 64 * 1024,
  /* A longer line is searched in pieces, each of which repeats the end of the one before. */
  SCANNER_MAX_LINE_BYTES = 256 * 1024,
  SCANNER_OVERLAP_BYTES = 4096,
  SCANNER_EXCERPT_CHARACTERS = 300,
};

/* Fill in the first three members and zero the rest. */
struct scanner {
  struct matcher *matcher;
  /* Gets the line, or the part of it around the match. Returning false stops the scan. */
  bool (*on_match)(void *context, uint64_t line_number, const char *excerpt);
  void *context;

  struct buffer block, text;
  uint64_t line_number;
  bool line_is_cut, line_has_matched;
};

enum scan { SCAN_DONE, SCAN_STOPPED, SCAN_BINARY, SCAN_UNREADABLE };

enum scan scanner_scan(struct scanner *, handle file);
void scanner_fini(struct scanner *);
