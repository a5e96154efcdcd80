/* A Perl-compatible regular expression that can always be interrupted. For one thread. */
#pragma once

#include "core/error.h"
#include "runner/search/lines.h"
#include "runner/search/watchdog.h"

struct matcher;

/* `what` names the pattern in an error. */
struct matcher *matcher_new(const char *pattern, const char *what, struct watchdog, struct error *);
void matcher_free(struct matcher *);

enum match {
  MATCH_NONE,
  MATCH_FOUND,
  MATCH_INTERRUPTED,
  MATCH_TOO_COMPLEX, /* the pattern ran out of memory on this text */
};

/* On MATCH_FOUND, `*start` is the offset of the match. */
enum match matcher_find(struct matcher *, const struct line *, size_t *start);

/* A quick look at many lines of valid UTF-8. True only if none of them can match. */
bool matcher_rules_out(struct matcher *, const char *text, size_t length);
