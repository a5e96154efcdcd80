/* A pattern on the first line, and a text on the second. If PCRE2 finds a match, the prefilter must
 * let the text through. Parts of the pattern itself are tried too, since they often match. */
#include "runner/search/prefilter.h"
#include "fuzz/support/fuzz.h"
#include "runner/search/matcher.h"
#include "workspace/escape.h"
#include "workspace/utf8.h"

enum { MAX_CHECKS = 20, PADDING_BYTES = 100 };

static bool within_budget(void *asked) {
  return ++*(unsigned *)asked < MAX_CHECKS;
}

static bool lets_through(const struct prefilter *prefilter, const char *text, size_t length) {
  struct prefilter_pass pass;
  prefilter_begin(&pass, prefilter, text, text + length, utf8_ascii_length(text, length) == length);
  return prefilter->count == 0 || prefilter_next(&pass, text) < text + length;
}

static void check(struct matcher *matcher, const struct prefilter *prefilter, const char *text,
                  size_t length) {
  size_t start;
  if (matcher_find(matcher, &(struct line){.text = text, length}, &start) != MATCH_FOUND) return;
  REQUIRE(lets_through(prefilter, text, length));
  /* Only a longer text is searched with vectors. */
  char *padded = memcpy(memory_alloc(length + PADDING_BYTES), text, length);
  REQUIRE(lets_through(prefilter, padded, length + PADDING_BYTES));
  free(padded);
}

static char *read_spelled(struct input *input) {
  char *line = input_line(input), *spelled = escape_encode(line);
  free(line);
  return spelled;
}

void fuzz(struct input input) {
  char *pattern = read_spelled(&input), *text = read_spelled(&input);
  unsigned asked = 0;
  struct matcher *matcher =
      matcher_new(pattern, "pattern", (struct watchdog){within_budget, &asked}, &(struct error){0});
  if (matcher) {
    struct prefilter prefilter;
    prefilter_init(&prefilter, pattern);
    check(matcher, &prefilter, text, strlen(text));
    for (size_t cut = 0, length = strlen(pattern); cut <= length; cut++) {
      if (utf8_start_of(pattern, cut) != cut) continue;
      check(matcher, &prefilter, pattern, cut);
      check(matcher, &prefilter, pattern + cut, length - cut);
    }
  }
  matcher_free(matcher);
  free(pattern);
  free(text);
}
