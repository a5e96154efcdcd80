#include "unit/support/scratch.h"
#include "workspace/boundary.h"
#include "workspace/escape.h"
#include "workspace/path.h"
#include "workspace/utf8.h"

static const struct rule rules[] = {
    {RULE_TREE, "/bot", NULL},         {RULE_TREE, "/bot/data/work/keys/id", NULL},
    {RULE_ENTRIES, "/etc", "shadow"},  {RULE_ENTRIES, "/root", "."},
    {RULE_ALIAS, "/srv/dotfiles", ""}, {RULE_HOMES, "/home", "."},
};

static struct boundary boundary_at(char *root) {
  return (struct boundary){
      .root = root, .home = "/root", .rules = rules, .rule_count = COUNT_OF(rules)};
}

static void paths_are_compared_by_component(void **state) {
  (void)state;
  assert_string_equal(path_below("/a/b/c", "/a"), "b/c");
  assert_string_equal(path_below("/a", "/a"), "");
  assert_string_equal(path_below("/a", "/"), "a");
  assert_null(path_below("/ab", "/a"));
  assert_null(path_below("/", "/a"));
  assert_null(path_below("/A/b", "/a"));
  assert_string_equal(path_below_any_case("/A/b", "/a"), "b");
  assert_new_string(path_parent("/a/b"), "/a");
  assert_new_string(path_parent("/a"), "/");
  assert_new_string(path_parent("/"), "/");
}

static void only_a_leading_tilde_component_is_the_home(void **state) {
  (void)state;
  assert_new_string(path_expand("~", "/w", "/h"), "/h");
  assert_new_string(path_expand("~/a", "/w", "/"), "/a");
  assert_new_string(path_expand("~a", "/w", "/h"), "/w/~a");
  assert_new_string(path_expand("./~", "/w", "/h"), "/w/./~");
  assert_new_string(path_expand("", "/w", "/h"), "/w");
  assert_new_string(path_expand("/a/..", "/w", "/h"), "/a/..");
}

static void the_deepest_match_decides_the_zone(void **state) {
  (void)state;
  static const struct {
    char *root, *path;
    const char *zone, *tree_zone;
  } cases[] = {
      {"/bot/data/work", "/bot/data/work/a", "inside", "inside"},
      {"/bot/data/work", "/bot/data/work", "inside", "outside"},
      {"/bot/data/work", "/bot/data/work/keys", "inside", "outside"},
      {"/bot/data/work", "/bot/data/work/keys/id", "protected", "protected"},
      {"/bot/data/work", "/bot/data/work/KEYS/Id", "protected", "protected"},
      {"/bot/data/work", "/bot/data/work/keys/id.pub", "inside", "inside"},
      {"/bot/data/work", "/bot/data/Work/a", "protected", "protected"},
      {"/bot/data/work", "/bot/koishi.yml", "protected", "protected"},
      {"/bot/data/work", "/bottle", "outside", "outside"},
      {"/bot", "/bot/koishi.yml", "protected", "protected"},
      {"/w", "/w", "inside", "outside"},
      {"/w", "/etc/shadow-", "protected", "protected"},
      {"/w", "/etc/passwd", "outside", "outside"},
      {"/w", "/home/a/.ssh/id", "protected", "protected"},
      {"/w", "/home/a/project/.git", "outside", "outside"},
      {"/w", "/srv/dotfiles/ssh", "protected", "protected"},
      {"/root", "/root/.ssh", "protected", "protected"},
      {"/root", "/root/project/.git", "inside", "inside"},
      {"/root/.work", "/root/.work/a", "inside", "inside"},
      {"/srv/dotfiles", "/srv/dotfiles/a", "inside", "inside"},
      {"/home/project", "/home/project/.git", "inside", "inside"},
      {"/home", "/home/a/.ssh", "protected", "protected"},
      {"/home", "/home/a", "inside", "outside"},
      {"/", "/etc", "inside", "outside"},
      {"/", "/opt", "inside", "inside"},
  };
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    struct boundary boundary = boundary_at(cases[i].root);
    const char *zone = zone_name(boundary_zone(&boundary, cases[i].path));
    const char *tree_zone = zone_name(boundary_tree_zone(&boundary, cases[i].path));
    if (strcmp(zone, cases[i].zone) != 0 || strcmp(tree_zone, cases[i].tree_zone) != 0)
      fail_msg("%s in %s: %s, %s", cases[i].path, cases[i].root, zone, tree_zone);
  }
}

static char *random_path(uint64_t *seed) {
  static const char *const starts[] = {"/", "/bot/data/work", "/home", "/root", "/etc", "/srv"};
  static const char *const names[] = {"a", ".a", "keys", "id", "shadow", "dotfiles", "Home"};
  char *path = string_copy(RANDOM_ITEM(seed, starts));
  for (size_t count = random_below(seed, 4); count > 0; count--) {
    char *longer = path_join(path, RANDOM_ITEM(seed, names));
    free(path);
    path = longer;
  }
  return path;
}

/* Search, list and confinement look no closer at a folder that is said to hold nothing. */
static void every_folder_above_a_protected_path_is_said_to_hold_one(void **state) {
  (void)state;
  uint64_t seed = 1;
  size_t checked = 0;
  for (int round = 0; round < 20000; round++) {
    struct boundary boundary = boundary_at(random_path(&seed));
    char *path = random_path(&seed);
    bool is_protected = boundary_zone(&boundary, path) == ZONE_PROTECTED;
    for (; is_protected && path_depth(path) > 0; checked++) {
      char *parent = path_parent(path);
      if (!boundary_holds_protected(&boundary, parent)) fail_msg("%s in %s", path, boundary.root);
      free(path);
      path = parent;
    }
    free(path);
    boundary_fini(&boundary);
  }
  assert_true(checked > 10000);
}

static void any_name_has_a_utf8_spelling_that_leads_back_to_it(void **state) {
  (void)state;
  static const char *const pieces[] = {
      "a",    "/",    "中",   "😀",    "\xEE\xBE\x80", "\xEE\xBC\xAF",
      "\xEE", "\xBE", "\x80", "\xFF", "\xC0\xAF",     "\xED\xA0\x80"};
  uint64_t seed = 2;
  for (int round = 0; round < 20000; round++) {
    struct buffer name = {0};
    for (size_t count = random_below(&seed, 7); count > 0; count--)
      buffer_append_string(&name, RANDOM_ITEM(&seed, pieces));
    char *spelled = escape_encode(buffer_string(&name));
    assert_int_equal(utf8_valid_length(spelled, strlen(spelled)), strlen(spelled));
    assert_new_string(escape_decode(spelled), buffer_string(&name));
    free(spelled);
    buffer_fini(&name);
  }
}

static void no_spelling_stands_for_a_slash(void **state) {
  (void)state;
  assert_new_string(escape_decode("\uEF2F"), "\uEF2F");
  assert_new_string(escape_encode("\xC0\xAF"), "\uEFC0\uEFAF");
  assert_new_string(escape_encode("\xED\xA0\x80"), "\uEFED\uEFA0\uEF80");
}

static struct pattern_match match(char *base, char *names, const char *path) {
  return pattern_match(&(struct pattern){base, names}, path);
}

static void wildcards_stay_within_a_name(void **state) {
  (void)state;
  static const struct {
    char *names;
    const char *path;
    size_t depth;
  } cases[] = {
      {"*.pem", "/a.PEM", 1},
      {"*.pem", "/.pem/in", 1},
      {"*.pem", "/a/b.pem", 0},
      {"*.pem", "/a.pem.txt", 0},
      {"a*b*c", "/abbcbc", 1},
      {"?.txt", "/密.txt", 1},
      {"??.txt", "/密.txt", 0},
      {"id_[rd]sa", "/id_Dsa", 1},
      {"k[0-9]", "/ka", 0},
      {"k[!0-9]", "/ka", 1},
      {"[]]", "/]", 1},
      {"[2024]*", "/[2024] a", 1},
      {"a[", "/a[", 1},
      {"**/k", "/k/a/k/b", 3},
      {"a/**/b/*", "/a/b/c", 3},
      {"a/**/b/*", "/a/x/y/b/c", 5},
      {"a/**/b/*", "/x/a/b/c", 0},
      {"*", "/", 0},
  };
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    if (match(NULL, cases[i].names, cases[i].path).depth != cases[i].depth)
      fail_msg("%s on %s", cases[i].names, cases[i].path);
  }
}

static void a_pattern_says_where_it_could_match(void **state) {
  (void)state;
  assert_true(match("/srv", "*/key", "/").may_be_below);
  assert_true(match("/srv", "*/key", "/SRV/a").may_be_below);
  assert_false(match("/srv", "*/key", "/srv/a/b").may_be_below);
  assert_false(match("/srv", "*/key", "/srv2").may_be_below);
  assert_false(match("/srv", "a/**/key", "/srv").at_any_depth);
  assert_true(match("/srv", "a/**/key", "/srv/a").at_any_depth);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(paths_are_compared_by_component),
      cmocka_unit_test(only_a_leading_tilde_component_is_the_home),
      cmocka_unit_test(the_deepest_match_decides_the_zone),
      cmocka_unit_test(every_folder_above_a_protected_path_is_said_to_hold_one),
      cmocka_unit_test(wildcards_stay_within_a_name),
      cmocka_unit_test(a_pattern_says_where_it_could_match),
      cmocka_unit_test(any_name_has_a_utf8_spelling_that_leads_back_to_it),
      cmocka_unit_test(no_spelling_stands_for_a_slash),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
