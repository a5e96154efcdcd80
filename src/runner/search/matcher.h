/* A Perl-compatible regular expression that can always be interrupted. For one thread. */
#pragma once

#include "core/error.h"

/* Is asked often while matching takes time. Returning false interrupts it. */
typedef bool matcher_patience(void *context);

struct matcher;

/* `what` names the pattern in an error. */
struct matcher *matcher_new(const char *pattern, const char *what, matcher_patience *,
                            void *context, struct error *);
void matcher_free(struct matcher *);

/* Asks at once, for a caller whose own work takes time. */
bool matcher_may_go_on(const struct matcher *);

enum match {
  MATCH_NONE,
  MATCH_FOUND,
  MATCH_INTERRUPTED,
  MATCH_TOO_COMPLEX, /* the pattern ran out of memory on this text */
};

/* A line, or a piece of one, in valid UTF-8. */
struct line {
  const char *text;
  size_t length;
  bool cut_before, cut_after;
};

/* On MATCH_FOUND, `*start` is the offset of the match. */
enum match matcher_find(struct matcher *, const struct line *, size_t *start);

/* A quick look at many lines of valid UTF-8. True only if none of them can match. */
bool matcher_rules_out(struct matcher *, const char *text, size_t length);
