#include <fnmatch.h>
#include <sys/mman.h>

#include "runner/search/glob.h"
#include "runner/search/scanner.h"
#include "unit/support/scratch.h"
#include "workspace/utf8.h"

size_t __sanitizer_get_current_allocated_bytes(void);

static bool always(void *context) {
  (void)context;
  return true;
}

static const struct watchdog ENDLESS = {always, NULL};

static bool glob_matches(const char *glob, const char *path) {
  struct error error = {0};
  char *pattern = glob_to_pattern(glob, &error);
  struct matcher *matcher = pattern ? matcher_new(pattern, "glob", ENDLESS, &error) : NULL;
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

static bool collect(void *found, enum line_role role, uint64_t number, const char *excerpt) {
  assert_int_equal(utf8_valid_length(excerpt, strlen(excerpt)), strlen(excerpt));
  buffer_printf(found, "%d%c%s;", (int)number, role == LINE_MATCH ? ':' : '-', excerpt);
  return true;
}

/* Gives "line:excerpt;" for each match and "line-excerpt;" for context, and empties `contents`. */
static char *scan_with(struct scan_request request, struct buffer *contents, enum scan expected) {
  int file = memfd_create("text", 0);
  assert_int_equal(write(file, buffer_string(contents), contents->length), contents->length);
  struct buffer found = {0};
  size_t before = __sanitizer_get_current_allocated_bytes();
  struct scanner *scanner = scanner_new(&request, collect, &found, &(struct error){0});
  uint64_t unreported;
  assert_int_equal(scanner_scan(scanner, file, contents->length, &unreported), expected);
  size_t held = __sanitizer_get_current_allocated_bytes() - before - found.capacity;
  assert_true(held <= 5 * SCANNER_MAX_LINE_BYTES || expected == SCAN_UNREADABLE);
  scanner_free(scanner);
  close(file);
  buffer_fini(contents);
  return buffer_take(&found);
}

static char *scan(const char *pattern, struct buffer *contents, enum scan expected) {
  struct scan_request request = {pattern, 0, legacy_code_page("gb18030"), ENDLESS};
  return scan_with(request, contents, expected);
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

static void each_line_is_utf8_or_legacy(void **state) {
  (void)state;
  static const struct {
    const char *encoding, *bytes, *found;
  } cases[] = {
      {"gb18030", "中文字\n\xFF\né\n", "1:中文字;2:\uFFFD;3:é;"},
      {"gb18030", "中\xFF文\n", "1:中\uFFFD文;"},
      {"gb18030", "\xD6\xD0\xCE\xC4\n\xFF\n", "1:中文;2:\uFFFD;"},
      {"gb18030", "\xD6\xD0\xCE\xC4\xD6\n1,\xC5\xAE\n文\xFF", "1:中文\uFFFD;2:1,女;3:鏂\uFFFD;"},
      {"gb18030", "\xD6\xD0\xCE\xC4\xD6\xD0\r文\r", "1:中文中;2:文;"},
      {"gb18030", "\xEF\xBB\xBF\xD6\xD0", "1:\uFFFD\uFFFD;"},
      {"windows-1252",
       "Informa\xE7\xF5"
       "es \x80",
       "1:Informações €;"},
      {"windows-1251", "\xE4\xE0", "1:да;"},
      {"windows-1258", "a\xE2", "1:aâ;"},
      {"big5", "\xA4\xA4\xB3\x5C", "1:中許;"},
      {"shift_jis", "\x95\x5C\xB1\x81 ", "1:表ｱ\uFFFD ;"},
      {"euc-jp", "\xC9\xBD\x8E\xB1\xA4\xA2", "1:表ｱあ;"},
      {"euc-kr", "\xC7\xD1\xB1\xDB \x8C\x63", "1:한글 똠;"},
  };
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    struct buffer contents = {0};
    buffer_append_string(&contents, cases[i].bytes);
    struct scan_request request = {".", 0, legacy_code_page(cases[i].encoding), ENDLESS};
    assert_new_string(scan_with(request, &contents, SCAN_DONE), cases[i].found);
  }
}

static void a_long_line_keeps_the_encoding_of_its_start(void **state) {
  (void)state;
  struct buffer contents = {0};
  pad_to(&contents, SCANNER_BLOCK_BYTES + 9);
  buffer_append_string(&contents, "\n\xD6\xD0");
  pad_to(&contents, 3 * SCANNER_MAX_LINE_BYTES);
  buffer_append_string(&contents, "\xC5\xAE\n\xC5\xAE");
  char *found = scan("女$|Ů", &contents, SCAN_DONE);
  assert_memory_equal(found, "2:…-", strlen("2:…-"));
  assert_string_equal(strrchr(found, '-'), "-女;3:Ů;");
  free(found);
}

enum { MODEL_LINES = 60 };

/* Lines of every size, so that blocks and pieces end anywhere among them. */
static void add_random_line(uint64_t *seed, struct buffer *contents, bool matches) {
  static const char *const ends[] = {"\n", "\r\n", "\r"};
  static const size_t sizes[] = {0, 0, 0, 1, 15, 16, 17, 200, 3000, 30000};
  size_t size = random_below(seed, 80) ? RANDOM_ITEM(seed, sizes) : 2 * SCANNER_MAX_LINE_BYTES;
  if (size == 0 && contents->length > 0 && contents->data[contents->length - 1] == '\r') size++;
  if (size > 0) pad_to(contents, contents->length + size);
  buffer_printf(contents, "%s%s", matches ? "needle" : "", RANDOM_ITEM(seed, ends));
}

static void context_is_the_lines_around_each_match(void **state) {
  (void)state;
  static const char *const patterns[] = {"needle", "[n][e]+[d]", "(?i)NEEDLE$|pin"};
  static const unsigned contexts[] = {0, 1, 3, SCANNER_MAX_CONTEXT_LINES};
  uint64_t seed = 6;
  for (int round = 0; round < 60; round++) {
    struct scan_request request = {RANDOM_ITEM(&seed, patterns), RANDOM_ITEM(&seed, contexts),
                                   legacy_code_page("gb18030"), ENDLESS};
    bool matches[MODEL_LINES];
    struct buffer contents = {0};
    for (int i = 0; i < MODEL_LINES; i++)
      add_random_line(&seed, &contents, matches[i] = random_below(&seed, 12) == 0);
    char *found = scan_with(request, &contents, SCAN_DONE), *at = found;
    for (int i = 0; i < MODEL_LINES; i++) {
      bool is_near = false;
      for (int j = 0; j < MODEL_LINES; j++)
        is_near |= matches[j] && (unsigned)abs(i - j) <= request.context_lines;
      if (!is_near) continue;
      assert_int_equal(strtol(at, &at, 10), i + 1);
      assert_int_equal(*at, matches[i] ? ':' : '-');
      at = strchr(at, ';') + 1;
      assert_int_equal(at[-2] == 'e', matches[i]);
    }
    assert_string_equal(at, "");
    free(found);
  }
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
    struct matcher *matcher =
        matcher_new(patterns[i], "", (struct watchdog){three_times, &asked}, &(struct error){0});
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
      cmocka_unit_test(each_line_is_utf8_or_legacy),
      cmocka_unit_test(a_long_line_keeps_the_encoding_of_its_start),
      cmocka_unit_test(context_is_the_lines_around_each_match),
      cmocka_unit_test(any_bytes_give_valid_excerpts),
      cmocka_unit_test(slow_patterns_can_be_interrupted_with_and_without_jit),
      cmocka_unit_test(a_pattern_that_needs_too_much_memory_skips_the_file),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
