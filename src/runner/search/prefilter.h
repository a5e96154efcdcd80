/* The texts of which every line that matches a pattern holds at least one. Looking for them is many
 * times faster than running the pattern. It does no I/O. */
#pragma once

#include "runner/search/needle.h"

enum { PREFILTER_MAX_CHOICES = 8, PREFILTER_MAX_NEEDLES = PREFILTER_MAX_CHOICES + 2 };

/* No needle holds a line end. Without needles, any line may match. */
struct prefilter {
  size_t count;
  struct needle needles[PREFILTER_MAX_NEEDLES];
};

/* The pattern must be one that matcher_new() takes. */
void prefilter_init(struct prefilter *, const char *pattern);

/* One pass through a text, which looks at no byte twice for the same needle. */
struct prefilter_pass {
  const struct prefilter *prefilter;
  const char *end;
  const char *next[PREFILTER_MAX_NEEDLES];
};

/* `is_ascii` may be false when in doubt. */
void prefilter_begin(struct prefilter_pass *, const struct prefilter *, const char *from,
                     const char *end, bool is_ascii);
/* A place in the first line that may match, or the text's end. `from` must never go back. */
const char *prefilter_next(struct prefilter_pass *, const char *from);
