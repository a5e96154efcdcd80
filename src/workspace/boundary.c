/* Any system can mount a disk that ignores case. So a rule matches in any case and the workspace
 * only in its own: a doubt leads to a question, never to access. */
#include "workspace/boundary.h"

#include <stdlib.h>
#include <string.h>

#include "workspace/path.h"

void boundary_fini(struct boundary *boundary) {
  free(boundary->root);
  *boundary = (struct boundary){0};
}

/* How many components a path needs to match the rule. */
static size_t rule_depth(const struct rule *rule) {
  size_t extra = rule->kind == RULE_HOMES ? 2 : rule->kind == RULE_ENTRIES ? 1 : 0;
  return path_depth(rule->path) + extra;
}

/* RULE_HOMES only guesses that a folder is a home. A workspace such as /home/project is none,
 * unless a user names it, and then it has a rule of its own. */
static bool mistakes_workspace(const struct boundary *boundary, const struct rule *rule,
                               const char *path) {
  return rule->kind == RULE_HOMES && path_below(path, boundary->root) &&
         path_depth(boundary->root) == path_depth(rule->path) + 1;
}

static bool rule_matches(const struct rule *rule, const char *path) {
  const char *rest = path_below_any_case(path, rule->path);
  if (!rest) return false;
  if (rule->kind == RULE_TREE || rule->kind == RULE_ALIAS) return true;
  if (rule->kind == RULE_HOMES) {
    const char *slash = strchr(rest, '/');
    rest = slash ? slash + 1 : "";
  }
  return *rest && path_starts_any_case(rest, rule->prefix);
}

static bool outranks_workspace(const struct boundary *boundary, const struct rule *rule) {
  size_t depth = rule_depth(rule), root_depth = path_depth(boundary->root);
  return depth > root_depth || (depth == root_depth && rule->kind == RULE_TREE);
}

struct pattern_match boundary_match_patterns(const struct boundary *boundary,
                                             const char *real_path) {
  struct pattern_match all = {0};
  for (size_t i = 0; i < boundary->pattern_count; i++) {
    struct pattern_match match = pattern_match(&boundary->patterns[i], real_path);
    if (match.depth > all.depth) all.depth = match.depth;
    all.may_be_below |= match.may_be_below;
    all.at_any_depth |= match.at_any_depth;
  }
  return all;
}

enum zone boundary_zone(const struct boundary *boundary, const char *real_path) {
  bool in_workspace = path_below(real_path, boundary->root) != NULL;
  for (size_t i = 0; i < boundary->rule_count; i++) {
    const struct rule *rule = &boundary->rules[i];
    if (!rule_matches(rule, real_path) || mistakes_workspace(boundary, rule, real_path)) continue;
    if (!in_workspace || outranks_workspace(boundary, rule)) return ZONE_PROTECTED;
  }
  size_t depth = boundary_match_patterns(boundary, real_path).depth;
  if (depth > 0 && (!in_workspace || depth > path_depth(boundary->root))) return ZONE_PROTECTED;
  return in_workspace ? ZONE_INSIDE : ZONE_OUTSIDE;
}

static bool rule_starts_below(const struct rule *rule, const char *folder) {
  if (path_depth(folder) >= rule_depth(rule)) return false;
  return path_below_any_case(rule->path, folder) || path_below_any_case(folder, rule->path);
}

bool boundary_holds_rule(const struct boundary *boundary, const char *real_path) {
  for (size_t i = 0; i < boundary->rule_count; i++) {
    const struct rule *rule = &boundary->rules[i];
    if (rule_starts_below(rule, real_path) && !mistakes_workspace(boundary, rule, real_path))
      return true;
  }
  return false;
}

bool boundary_holds_protected(const struct boundary *boundary, const char *real_path) {
  return boundary_holds_rule(boundary, real_path) ||
         boundary_match_patterns(boundary, real_path).may_be_below ||
         boundary_zone(boundary, real_path) == ZONE_PROTECTED;
}

enum zone boundary_tree_zone(const struct boundary *boundary, const char *real_path) {
  enum zone zone = boundary_zone(boundary, real_path);
  if (zone != ZONE_INSIDE) return zone;
  bool is_workspace = strcmp(real_path, boundary->root) == 0;
  return is_workspace || boundary_holds_rule(boundary, real_path) ? ZONE_OUTSIDE : ZONE_INSIDE;
}

const char *zone_name(enum zone zone) {
  static const char *const names[] = {"inside", "outside", "protected"};
  return names[zone];
}
