/* The lines in a range of bytes. They end in LF, CRLF or CR. It does no I/O. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A line without its end, or a piece of one, in valid UTF-8. */
struct line {
  const char *text;
  size_t length;
  bool cut_before, cut_after;
};

/* The first CR or LF, or else `end`. */
const char *line_end(const char *from, const char *end);
/* What follows the last CR or LF, or else `from`. */
const char *line_start(const char *from, const char *end);
/* Where the next line starts, given what line_end() gave. */
const char *line_next(const char *ending, const char *end);
/* Where the last of some whole lines starts. There must be one. */
const char *line_previous(const char *from, const char *end);
/* How many line ends there are. */
uint64_t lines_count(const char *from, const char *end);
