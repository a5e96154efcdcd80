/* The verdict on a real path: absolute, with no link, "." or ".." in it. It does no I/O. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "workspace/pattern.h"

enum zone { ZONE_INSIDE, ZONE_OUTSIDE, ZONE_PROTECTED };

enum rule_kind {
  RULE_TREE,    /* `path` and all below it */
  RULE_ALIAS,   /* the same, for what may be a protected path by another name */
  RULE_ENTRIES, /* the entries of `path` whose names start with `prefix` */
  RULE_HOMES,   /* those entries of every folder in `path` */
};

/* What is protected. The deepest match wins. A workspace at the very same place wins too, except
 * against RULE_TREE, which names that place on purpose. */
struct rule {
  enum rule_kind kind;
  char *path;
  const char *prefix;
};

/* One conversation's view of the target. It borrows all but `root` from the workspace. */
struct boundary {
  char *root;
  const char *home;
  const struct rule *rules;
  size_t rule_count;
  const struct pattern *patterns; /* the workspace wins against a match at or above it */
  size_t pattern_count;
  bool opens_shares; /* a person has agreed, so a walk may reach a share besides the workspace's */
};

void boundary_fini(struct boundary *);

enum zone boundary_zone(const struct boundary *, const char *real_path);
/* Whether a protected path lies, or could come to lie, below this folder. */
bool boundary_holds_protected(const struct boundary *, const char *real_path);
/* The same for the rules alone, without the patterns. */
bool boundary_holds_rule(const struct boundary *, const char *real_path);
/* The zone for moving or removing a path with all that is in it. The workspace itself, and a folder
 * that holds it or a rule's path, is never inside. For patterns, see workspace/contents.h. */
enum zone boundary_tree_zone(const struct boundary *, const char *real_path);
/* The matches of all patterns together. */
struct pattern_match boundary_match_patterns(const struct boundary *, const char *real_path);

/* As the protocol spells it. */
const char *zone_name(enum zone);
