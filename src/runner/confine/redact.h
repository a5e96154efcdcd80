/* Reduces a program's settings to those that are known to hold no secret. It does no I/O. */
#pragma once

#include <stdbool.h>

#include "core/json.h"

enum settings_format {
  FORMAT_GIT,
  FORMAT_PIP,
  FORMAT_NPM,
  FORMAT_CARGO,
  FORMAT_GO,
  FORMAT_CONDA,
  FORMAT_UV,
  FORMAT_MAVEN,
};

/* Adds what is kept to `entries`, an array of objects with `section` and `text`. Returns whether
 * the file holds nothing else, not even a comment. */
bool redact_read(enum settings_format, const char *text, cJSON *entries);
/* The file that has those entries. Release it with free(). */
char *redact_write(enum settings_format, const cJSON *entries);

/* Whether a regular expression matches, in any case. */
bool redact_matches(const char *pattern, const char *text);
