/* The verdict on a path, and the spelling of names. The input's lines are the workspace, the path,
 * and then rules, each with a first byte that picks its kind. They are also tried as patterns. */
#include <strings.h>

#include "fuzz/support/fuzz.h"
#include "workspace/boundary.h"
#include "workspace/escape.h"
#include "workspace/path.h"
#include "workspace/utf8.h"

enum { MAX_RULES = 4 };

static size_t count_byte(const char *text, char byte) {
  size_t count = 0;
  for (; *text; text++) count += *text == byte;
  return count;
}

static void check_spelling(const char *name) {
  char *spelled = escape_encode(name), *decoded = escape_decode(spelled);
  REQUIRE(utf8_valid_length(spelled, strlen(spelled)) == strlen(spelled));
  REQUIRE(strcmp(decoded, name) == 0);
  free(decoded);
  free(spelled);

  decoded = escape_decode(name); /* no spelling hides a separator or a dot */
  REQUIRE(count_byte(decoded, '/') == count_byte(name, '/'));
  REQUIRE(count_byte(decoded, '.') == count_byte(name, '.'));
  free(decoded);
}

static char *read_real_path(struct input *input) {
  char *line = input_line(input), *path = string_copy("/"), *rest = line;
  check_spelling(line);
  for (const char *name; (name = strsep(&rest, "/"));) {
    if (!path_is_name(name)) continue;
    char *longer = path_join(path, name), *parent = path_parent(longer);
    REQUIRE(strcmp(parent, path) == 0 && path_depth(longer) == path_depth(path) + 1);
    free(parent);
    free(path);
    path = longer;
  }
  free(line);
  return path;
}

/* Slowly, and without path_below(). */
static bool is_within(const char *path, const char *folder, bool any_case) {
  if ((any_case ? strcasecmp : strcmp)(path, folder) == 0) return true;
  if (strcmp(path, "/") == 0) return false;
  char *parent = path_parent(path);
  bool within = is_within(parent, folder, any_case);
  free(parent);
  return within;
}

static void check_zone(const struct boundary *boundary, const char *path) {
  enum zone zone = boundary_zone(boundary, path);
  bool is_in_workspace = is_within(path, boundary->root, false), is_ruled = false;
  REQUIRE(zone == ZONE_PROTECTED || (zone == ZONE_INSIDE) == is_in_workspace);
  for (size_t i = 0; i < boundary->rule_count; i++) {
    const struct rule *rule = &boundary->rules[i];
    if (!is_within(path, rule->path, true)) continue;
    is_ruled = true;
    bool yields = is_in_workspace && path_depth(boundary->root) > path_depth(rule->path);
    if (rule->kind == RULE_TREE && !yields) REQUIRE(zone == ZONE_PROTECTED);
  }
  REQUIRE(is_ruled || zone != ZONE_PROTECTED);
}

/* What may not be changed alone may not go with a folder above it either. */
static void check_ancestors(const struct boundary *boundary, const char *path) {
  bool is_guarded = boundary_zone(boundary, path) != ZONE_INSIDE || !strcmp(path, boundary->root);
  char *folder = string_copy(path);
  for (size_t depth = path_depth(path) + 1; depth > 0; depth--) {
    REQUIRE(!is_guarded || boundary_tree_zone(boundary, folder) != ZONE_INSIDE);
    char *parent = path_parent(folder);
    free(folder);
    folder = parent;
  }
  free(folder);
}

/* Search and confinement look for a match only below a folder that says there may be one. */
static void check_pattern(const struct pattern *pattern, const char *path) {
  size_t depth = pattern_match(pattern, path).depth;
  REQUIRE(depth <= path_depth(path));
  char *folder = string_copy(path);
  while (path_depth(folder) > 0) {
    char *parent = path_parent(folder);
    free(folder);
    folder = parent;
    REQUIRE(path_depth(folder) >= depth || pattern_match(pattern, folder).may_be_below);
  }
  free(folder);
}

void fuzz(struct input input) {
  static const enum rule_kind kinds[] = {RULE_TREE, RULE_ALIAS, RULE_ENTRIES, RULE_HOMES};
  struct rule rules[MAX_RULES];
  struct boundary boundary = {.root = read_real_path(&input), .home = "/home", .rules = rules};
  char *path = read_real_path(&input);
  while (input.length > 0 && boundary.rule_count < MAX_RULES) {
    enum rule_kind kind = INPUT_ITEM(&input, kinds);
    rules[boundary.rule_count++] = (struct rule){kind, read_real_path(&input), "."};
  }
  check_zone(&boundary, path);
  check_ancestors(&boundary, path);
  for (size_t i = 0; i < boundary.rule_count; i++) {
    check_pattern(&(struct pattern){NULL, rules[i].path + 1}, path);
    check_pattern(&(struct pattern){boundary.root, rules[i].path + 1}, path);
  }
  for (size_t i = 0; i < boundary.rule_count; i++) free(rules[i].path);
  boundary_fini(&boundary);
  free(path);
}
