#include "runner/confine/opener.h"

#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "workspace/os/syntax.h"
#include "workspace/walk.h"

static bool is_for_dot_entries(const struct rule *rule) {
  return rule->kind == RULE_ALIAS || (rule->prefix && strcmp(rule->prefix, ".") == 0);
}

void opener_init(struct opener *opener, struct ruleset *ruleset, const struct boundary *boundary) {
  struct rule *rules = memory_alloc((boundary->rule_count + 1) * sizeof *rules);
  *opener = (struct opener){ruleset, boundary, *boundary, rules};
  opener->firm.rules = rules;
  opener->firm.rule_count = 0;
  for (size_t i = 0; i < boundary->rule_count; i++)
    if (!is_for_dot_entries(&boundary->rules[i]))
      rules[opener->firm.rule_count++] = boundary->rules[i];
}

void opener_fini(struct opener *opener) {
  free(opener->firm_rules);
}

bool opener_is_hidden(const struct opener *opener, const char *path) {
  return boundary_zone(opener->boundary, path) == ZONE_PROTECTED;
}

bool opener_may_allow(const struct opener *opener, const char *path) {
  return !boundary_holds_protected(&opener->firm, path);
}

bool opener_allow(const struct opener *opener, const char *path) {
  if (!opener_may_allow(opener, path)) return false;
  ruleset_allow(opener->ruleset, path, GRANT_READ);
  return true;
}

char *opener_find(const char *path) {
  if (syntax_anchor_length(path) == 0) return NULL;
  struct place place;
  place_find(&place, path, FOLLOW_LAST_LINK, NULL);
  char *real = place.problem ? NULL : string_copy(place.path);
  place_fini(&place);
  return real;
}

char *opener_find_and_watch(const struct opener *opener, const char *path) {
  ruleset_watch(opener->ruleset, path);
  char *real = opener_find(path);
  if (real && strcmp(real, path) != 0) ruleset_watch(opener->ruleset, real);
  return real;
}
