/* Patterns for protected paths. In a name, `*`, `?`, `[a-z]` and `[!a-z]` are wildcards; a name
 * that is `**` stands for any number of folders. ASCII letters match in any case. It does no I/O.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum { PATTERN_MAX_NAMES = 63 };

struct pattern {
  char *base;  /* the real path where it starts, or NULL for the top of any disk */
  char *names; /* one to PATTERN_MAX_NAMES, with a slash between them */
};

struct pattern_match {
  size_t depth;      /* of the deepest match among the path and the folders above it, or 0 */
  bool may_be_below; /* something below the path could match */
  bool at_any_depth; /* and however far below */
};

struct pattern_match pattern_match(const struct pattern *, const char *real_path);
