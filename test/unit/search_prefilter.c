#include "runner/search/matcher.h"
#include "runner/search/prefilter.h"
#include "unit/support/scratch.h"
#include "workspace/utf8.h"

static bool always(void *context) {
  (void)context;
  return true;
}

static struct matcher *compile(const char *pattern) {
  return matcher_new(pattern, "pattern", (struct watchdog){always, NULL}, &(struct error){0});
}

static bool matches(struct matcher *matcher, const struct buffer *text) {
  struct line line = {.text = buffer_string(text), .length = text->length};
  return matcher_find(matcher, &line, &(size_t){0}) == MATCH_FOUND;
}

static bool lets_through(const struct prefilter *prefilter, const struct buffer *text) {
  const char *from = buffer_string(text), *end = from + text->length;
  struct prefilter_pass pass;
  prefilter_begin(&pass, prefilter, from, end,
                  utf8_ascii_length(from, text->length) == text->length);
  return prefilter->count == 0 || prefilter_next(&pass, from) < end;
}

static void the_longest_required_text_is_chosen(void **state) {
  (void)state;
  static const char *const cases[][2] = {
      {"\\w+_TIMEOUT_MS", "_TIMEOUT_MS,"},
      {"(?i)Word", "word,"},
      {"(?i)ask", "ask,\u212A,\u017F,"},
      {"^import .* from 'x\\.js'$", " from 'x.js',"},
      {"\\b(TODO|FIXME)\\b:?", "TODO,FIXME,"},
      {"colou?r", "colo,"},
      {"(?:abc)?d[ef]+", "d,"},
      {"(?i)\\x{4e2d}文é", "中文,"},
      {"(?!long text)a", "a,"},
      {"word|\\d", ""},
      {"(?x)a b", ""},
      {"a(*ACCEPT)b", ""},
      {"(((((((((((((((((((((((((((((((((a)))))))))))))))))))))))))))))))))", ""},
  };
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    struct prefilter prefilter;
    prefilter_init(&prefilter, cases[i][0]);
    struct buffer all = {0};
    for (size_t j = 0; j < prefilter.count; j++)
      buffer_printf(&all, "%.*s,", prefilter.needles[j].length, prefilter.needles[j].bytes);
    assert_new_string(buffer_take(&all), cases[i][1]);
  }
}

static void no_match_is_lost(void **state) {
  (void)state;
  static const char *const items[] = {
      "a",      "b",    "ab",    "k",    "s",           "K",         "é",     "中",    "\u212A",
      "\u017F", "a",    "b",     ".",    "\\.",         "\\w",       "\\b",   "\\x61", "\\x{212a}",
      "\\141",  "\\Q",  "\\E",   "\\K",  "\\1",         "\\p{Ll}",   "\\pL",  "\\N",   "[ab]",
      "[^a]",   "[]a]", "[",     "]",    "[[:alpha:]]", "[\\]]",     "(",     "(",     ")",
      ")",      ")",    "(?:",   "(?i)", "(?i)",        "(?-i)",     "(?i:",  "(?x)",  "(?=",
      "(?!",    "(?<=", "(?<n>", "(?>",  "(?#",         "(*ACCEPT)", "|",     "|",     "?",
      "*",      "+",    "+?",    "{0}",  "{1,2}",       "{,2}",      "{ 0 }", "{",     "}",
      "^",      "$",    " ",     "#",
  };
  static const char *const letters[] = {"a",      "b",      "a", "b", "A", "B",  "k",
                                        "K",      "s",      "S", "é", "É", "中", ".",
                                        "\u212A", "\u017F", " ", "]", "{", "}"};
  uint64_t seed = 7;
  size_t guarded_matches = 0, rejections = 0;
  for (int round = 0; round < 12000; round++) {
    struct buffer pattern = {0}, text = {0};
    if (round % 4 == 0) buffer_append_string(&pattern, "(?i)");
    for (size_t count = 1 + random_below(&seed, 6); count > 0; count--)
      buffer_append_string(&pattern, RANDOM_ITEM(&seed, items));
    struct matcher *matcher = compile(pattern.data);
    struct prefilter prefilter = {0};
    if (matcher) prefilter_init(&prefilter, pattern.data);
    for (int try = 0; try < 150 && prefilter.count > 0; try++) {
      buffer_truncate(&text, 0);
      for (size_t count = random_below(&seed, 6); count > 0; count--)
        buffer_append_string(&text, RANDOM_ITEM(&seed, letters));
      bool is_match = matches(matcher, &text), passes = lets_through(&prefilter, &text);
      if (is_match && !passes) fail_msg("%s on %s", pattern.data, buffer_string(&text));
      guarded_matches += is_match;
      rejections += !passes;
    }
    matcher_free(matcher);
    buffer_fini(&pattern);
    buffer_fini(&text);
  }
  assert_true(guarded_matches > 5000 && rejections > 100000);
}

/* A new version of Unicode could end either of the two facts that the prefilter rests on. */
static void no_other_case_is_overlooked(void **state) {
  (void)state;
  struct matcher *like_ascii = compile("(?i)[\\x00-\\x7f]");
  struct matcher *has_case = compile("\\p{Changes_When_Casemapped}|\\p{Cased}");
  struct buffer others = {0}, pattern = {0}, text = {0};
  for (uint32_t character = 0x80; character < 0x20000; character++) {
    if (character >= 0xD800 && character <= 0xDFFF) continue;
    buffer_truncate(&text, 0);
    utf8_append(&text, character);
    if (matches(like_ascii, &text)) utf8_append(&others, character);
    if (!matches(has_case, &text)) continue;
    buffer_truncate(&pattern, 0);
    buffer_printf(&pattern, "(?i)%s", text.data);
    struct prefilter prefilter;
    prefilter_init(&prefilter, pattern.data);
    assert_int_equal(prefilter.count, 0);
  }
  assert_new_string(buffer_take(&others), "\u017F\u212A");
  buffer_fini(&pattern);
  buffer_fini(&text);
  matcher_free(like_ascii);
  matcher_free(has_case);
}

static void a_needle_is_found_first_at_any_offset(void **state) {
  (void)state;
  static const char letters[] = "aaaaAb_\x7f";
  uint64_t seed = 8;
  for (int round = 0; round < 20000; round++) {
    size_t length = random_below(&seed, 300), wanted_length = 1 + random_below(&seed, 5);
    char *text = memory_alloc(length + 1), wanted[6] = {0};
    for (size_t i = 0; i < length; i++) text[i] = letters[random_below(&seed, 8)];
    for (size_t i = 0; i < wanted_length; i++) wanted[i] = letters[3 + random_below(&seed, 5)];
    struct needle needle = {0};
    needle_append(&needle, wanted, wanted_length, round % 2);
    const char *expected = round % 2 ? strcasestr(text, wanted) : strstr(text, wanted);
    assert_ptr_equal(needle_find(&needle, text, text + length),
                     expected ? expected : text + length);
    free(text);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(the_longest_required_text_is_chosen),
      cmocka_unit_test(no_match_is_lost),
      cmocka_unit_test(no_other_case_is_overlooked),
      cmocka_unit_test(a_needle_is_found_first_at_any_offset),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
