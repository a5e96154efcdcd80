#include <fnmatch.h>
#include <sys/mman.h>

#include "runner/search/glob.h"
#include "runner/search/scanner.h"
#include "unit/support/scratch.h"
#include "workspace/utf8.h"

static bool always(void *context) {
  (void)context;
  return true;
}

static bool glob_matches(const char *glob, const char *path) {
  struct error error = {0};
  char *pattern = glob_to_pattern(glob, &error);
  struct matcher *matcher = pattern ? matcher_new(pattern, "glob", always, NULL, &error) : NULL;
  assert_string_equal(error.message, "");
  size_t start;
  enum match match = matcher_find(matcher, &(struct line){path, strlen(path), 0, 0}, &start);
  matcher_free(matcher);
  free(pattern);
  return match == MATCH_FOUND;
}

static void globs_cross_folders_and_offer_choices(void **state) {
  (void)state;
  static const struct {
    const char *glob, *path;
    bool matches;
  } cases[] = {
      {"**/a", "a", true},        {"**/a", "x/y/a", true},      {"**/a", "xa", false},
      {"x/**", "x/y/z", true},    {"x/**/z", "x/z", true},      {"a**b", "a/b", false},
      {"./x/*", "x/y", true},     {"{a,b{c,d}}e", "bde", true}, {"{a,b}", "ab", false},
      {"{**/a,b}", "x/a", true},  {"a,b}", "a,b}", true},       {"\\{a", "{a", true},
      {"[a", "[a", true},         {"(1)+.$", "(1)+.$", true},   {"?", "中", true},
      {"[中文]", "文", true},     {"*", "two\nlines", true},    {"a", "a\n", false},
      {"[[:digit:]]", "7", true},
  };
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    if (glob_matches(cases[i].glob, cases[i].path) != cases[i].matches)
      fail_msg("%s on %s", cases[i].glob, cases[i].path);
  }
}

static void plain_globs_agree_with_fnmatch(void **state) {
  (void)state;
  static const char *const items[] = {"a",    "b*",   "?",    "/",   ".",
                                      "[ab]", "[!a]", "[]a]", "\\*", "[.-b]"};
  static const char *const letters[] = {"a", "b", "/", ".", "*", "]"};
  uint64_t seed = 3;
  size_t matched = 0;
  for (int round = 0; round < 4000; round++) {
    struct buffer glob = {0}, path = {0};
    buffer_append_string(&glob, "x");
    buffer_append_string(&path, "x");
    for (size_t count = 1 + random_below(&seed, 3); count > 0; count--) {
      buffer_append_string(&glob, RANDOM_ITEM(&seed, items));
      buffer_append_string(&path, RANDOM_ITEM(&seed, letters));
    }
    bool expected = fnmatch(glob.data, path.data, FNM_PATHNAME) == 0;
    if (glob_matches(glob.data, path.data) != expected) fail_msg("%s on %s", glob.data, path.data);
    matched += expected;
    buffer_fini(&glob);
    buffer_fini(&path);
  }
  assert_true(matched > 200);
}

static bool collect(void *found, uint64_t line_number, const char *excerpt) {
  assert_int_equal(utf8_valid_length(excerpt, strlen(excerpt)), strlen(excerpt));
  buffer_printf(found, "%d:%s;", (int)line_number, excerpt);
  return true;
}

/* Gives "line:excerpt;" for each match, and empties `contents`. */
static char *scan(const char *pattern, struct buffer *contents, enum scan expected) {
  int file = memfd_create("text", 0);
  assert_int_equal(write(file, buffer_string(contents), contents->length), contents->length);
  buffer_fini(contents);
  struct buffer found = {0};
  struct scanner scanner = {.on_match = collect, .context = &found};
  scanner.matcher = matcher_new(pattern, "pattern", always, NULL, &(struct error){0});
  assert_int_equal(scanner_scan(&scanner, file), expected);
  assert_true(scanner.text.capacity <= 4 * SCANNER_MAX_LINE_BYTES);
  matcher_free(scanner.matcher);
  scanner_fini(&scanner);
  close(file);
  return buffer_take(&found);
}

static void pad_to(struct buffer *contents, size_t length) {
  size_t extra = length - contents->length;
  memset(buffer_reserve(contents, extra), '-', extra);
  buffer_truncate(contents, length);
}

#define BYTES(literal) literal, sizeof(literal) - 1

static void a_block_may_end_inside_any_character_or_line_end(void **state) {
  (void)state;
  static const struct {
    const char *mark, *tail;
    size_t length, unit;
  } encodings[] = {
      {"", BYTES("\r\n中😀\r\n"), 1},
      {"", BYTES("\r\n\xD6\xD0\x94\x39\xFC\x36\r\n"), 1},
      {"\xFF\xFE", BYTES("\r\0\n\0\x2D\x4E\x3D\xD8\x00\xDE\r\0\n\0"), 2},
  };
  for (size_t i = 0; i < COUNT_OF(encodings); i++) {
    for (size_t cut = 0; cut <= encodings[i].length; cut += encodings[i].unit) {
      struct buffer contents = {0};
      buffer_append_string(&contents, encodings[i].mark);
      pad_to(&contents, SCANNER_BLOCK_BYTES - cut);
      buffer_append(&contents, encodings[i].tail, encodings[i].length);
      assert_new_string(scan("^(中.)?$", &contents, SCAN_DONE), "2:中😀;");
    }
  }
}

static void a_match_is_found_across_the_pieces_of_a_long_line(void **state) {
  (void)state;
  for (size_t cut = 0; cut <= strlen("needle"); cut++) {
    struct buffer contents = {0};
    buffer_append_string(&contents, "x");
    pad_to(&contents, SCANNER_MAX_LINE_BYTES + SCANNER_BLOCK_BYTES - cut);
    buffer_append_string(&contents, "needle");
    pad_to(&contents, 8 * SCANNER_MAX_LINE_BYTES);
    buffer_append_string(&contents, "x\nneedle");
    char *found = scan("needle|^-|-$", &contents, SCAN_DONE);
    assert_memory_equal(found, "1:…-", strlen("1:…-"));
    assert_non_null(strstr(found, "-needle"));
    assert_string_equal(strchr(found, ';'), ";2:needle;");
    free(found);
  }
}

static void lines_are_counted_through_blocks_without_a_match(void **state) {
  (void)state;
  static const char *const ends[] = {"\n", "\r\n", "-\r"};
  static const char *const patterns[] = {"needle", "(?i)NEEDLE|pin", "^ne+dle$"};
  for (size_t i = 0; i < COUNT_OF(patterns); i++) {
    uint64_t seed = 5;
    struct buffer contents = {0};
    pad_to(&contents, 2 * SCANNER_MAX_LINE_BYTES);
    for (int line = 1; line < 100000; line++)
      buffer_printf(&contents, "text%s", RANDOM_ITEM(&seed, ends));
    buffer_append_string(&contents, "needle\n");
    assert_new_string(scan(patterns[i], &contents, SCAN_DONE), "100000:needle;");
  }
}

static void one_stray_byte_does_not_change_the_encoding(void **state) {
  (void)state;
  struct buffer contents = {0};
  buffer_append_string(&contents, "中文字\n\xFF\n");
  assert_new_string(scan(".", &contents, SCAN_DONE), "1:中文字;2:\uFFFD;");
  buffer_append_string(&contents, "\xD6\xD0\xCE\xC4\n\xFF\n");
  assert_new_string(scan(".", &contents, SCAN_DONE), "1:中文;2:\uFFFD;");
}

static void any_bytes_give_valid_excerpts(void **state) {
  (void)state;
  static const char *const marks[] = {"x", "\xEF\xBB\xBF", "\xFF\xFE", "\xFE\xFF",
                                      "\x84\x31\x95\x33"};
  uint64_t seed = 4;
  for (int round = 0; round < 500; round++) {
    struct buffer contents = {0};
    buffer_append_string(&contents, RANDOM_ITEM(&seed, marks));
    for (size_t count = 2 + random_below(&seed, 1500); count > 0; count--)
      buffer_append(&contents, &(uint8_t){(uint8_t)(1 + random_below(&seed, 255))}, 1);
    char *found = scan(".?$", &contents, SCAN_DONE);
    assert_memory_equal(found, "1:", 2);
    free(found);
  }
}

static bool three_times(void *asked) {
  return ++*(int *)asked <= 3;
}

static void slow_patterns_can_be_interrupted_with_and_without_jit(void **state) {
  (void)state;
  static const char *const patterns[] = {"^(-|-|--)+$", "(*NO_JIT)^(-|-|--)+$", "(?=-*+!)-\\d"};
  struct buffer text = {0};
  pad_to(&text, 3000);
  buffer_append_string(&text, "!");
  for (size_t i = 0; i < COUNT_OF(patterns); i++) {
    int asked = 0;
    size_t start;
    struct matcher *matcher = matcher_new(patterns[i], "", three_times, &asked, &(struct error){0});
    struct line line = {.text = text.data, .length = text.length};
    assert_int_equal(matcher_find(matcher, &line, &start), MATCH_INTERRUPTED);
    matcher_free(matcher);
  }
  buffer_fini(&text);
}

static void a_pattern_that_needs_too_much_memory_skips_the_file(void **state) {
  (void)state;
  struct buffer contents = {0};
  pad_to(&contents, SCANNER_MAX_LINE_BYTES);
  assert_new_string(scan("^(((((((((-)|a)|b)|c)|d)|e)|f)|g)|h)*$", &contents, SCAN_UNREADABLE), "");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(globs_cross_folders_and_offer_choices),
      cmocka_unit_test(plain_globs_agree_with_fnmatch),
      cmocka_unit_test(a_block_may_end_inside_any_character_or_line_end),
      cmocka_unit_test(a_match_is_found_across_the_pieces_of_a_long_line),
      cmocka_unit_test(lines_are_counted_through_blocks_without_a_match),
      cmocka_unit_test(one_stray_byte_does_not_change_the_encoding),
      cmocka_unit_test(any_bytes_give_valid_excerpts),
      cmocka_unit_test(slow_patterns_can_be_interrupted_with_and_without_jit),
      cmocka_unit_test(a_pattern_that_needs_too_much_memory_skips_the_file),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
