#include "workspace/rules.h"

#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "workspace/listing.h"
#include "workspace/os/user.h"
#include "workspace/path.h"
#include "workspace/walk.h"

/* Takes the path. */
static void add(struct rules *rules, enum rule_kind kind, char *real_path, const char *prefix) {
  for (size_t i = 0; i < rules->count; i++) {
    const struct rule *rule = &rules->items[i];
    if (rule->kind == kind && rule->prefix == prefix && strcmp(rule->path, real_path) == 0) {
      free(real_path);
      return;
    }
  }
  rules->items = memory_resize(rules->items, (rules->count + 1) * sizeof *rules->items);
  rules->items[rules->count++] = (struct rule){kind, real_path, prefix};
}

void rules_add_tree(struct rules *rules, const char *path) {
  add(rules, RULE_TREE, real_path_of(path, KEEP_LAST_LINK), NULL);
  add(rules, RULE_TREE, real_path_of(path, FOLLOW_LAST_LINK), NULL);
}

void rules_add_pattern(struct rules *rules, struct pattern pattern) {
  rules->patterns = memory_resize(rules->patterns, (rules->pattern_count + 1) * sizeof pattern);
  rules->patterns[rules->pattern_count++] = pattern;
}

static void add_home(void *rules, const char *home) {
  for (const char *const *prefix = user_private_prefixes; *prefix; prefix++)
    add(rules, RULE_ENTRIES, real_path_of(home, FOLLOW_LAST_LINK), *prefix);
}

static bool is_private(const char *name) {
  for (const char *const *prefix = user_private_prefixes; *prefix; prefix++) {
    if (path_starts_any_case(name, *prefix)) return true;
  }
  return false;
}

/* A link to /dev/null, or to a folder that holds the whole home, hides no secret of its own. */
static void add_alias(struct rules *rules, const char *home, const char *name) {
  char *link = path_join(home, name);
  struct place target;
  place_find(&target, link, FOLLOW_LAST_LINK, NULL);
  bool is_data = target.entry.type == ENTRY_FILE || target.entry.type == ENTRY_FOLDER;
  if (!target.problem && is_data && !path_below(home, target.path))
    add(rules, RULE_ALIAS, string_copy(target.path), NULL);
  place_fini(&target);
  free(link);
}

/* People keep ~/.ssh in ~/dotfiles and link to it. */
static void add_aliases(struct rules *rules, const char *home) {
  struct place place;
  struct listing listing = {0};
  handle folder;
  place_find(&place, home, FOLLOW_LAST_LINK, NULL);
  if (!place_open_folder(&place, &folder)) (void)listing_read(&listing, folder);
  for (size_t i = 0; i < listing.count; i++) {
    if (is_private(listing.names[i]) && listing_type(&listing, i, folder) == ENTRY_LINK)
      add_alias(rules, home, listing.names[i]);
  }
  listing_fini(&listing);
  handle_close(&folder);
  place_fini(&place);
}

void rules_add_built_in(struct rules *rules, const char *real_home) {
  for (const struct system_rule *rule = system_rules; rule->path; rule++) {
    struct place place;
    place_find(&place, rule->path, FOLLOW_LAST_LINK, NULL);
    /* Another system's folder of homes would only make its ancestors look as if they held one. */
    if (!place.problem || rule->kind != RULE_HOMES)
      add(rules, rule->kind, string_copy(place.path), rule->prefix);
    place_fini(&place);
  }
  add_home(rules, real_home);
  add_aliases(rules, real_home);
  user_each_home(add_home, rules);
}

void rules_fini(struct rules *rules) {
  for (size_t i = 0; i < rules->count; i++) free(rules->items[i].path);
  free(rules->items);
  for (size_t i = 0; i < rules->pattern_count; i++) {
    free(rules->patterns[i].base);
    free(rules->patterns[i].names);
  }
  free(rules->patterns);
  *rules = (struct rules){0};
}
