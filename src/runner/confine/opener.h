/* Opens parts of a home folder's dot entries, which are protected, for reading. It never opens what
 * is protected for another reason, as by the machine's `protectedPaths`. */
#pragma once

#include "runner/confine/os/ruleset.h"
#include "workspace/boundary.h"

struct opener {
  struct ruleset *ruleset;
  const struct boundary *boundary;
  struct boundary firm; /* without the rules for dot entries */
  struct rule *firm_rules;
};

void opener_init(struct opener *, struct ruleset *, const struct boundary *);
void opener_fini(struct opener *);

/* These take real paths. */
bool opener_is_hidden(const struct opener *, const char *path);
bool opener_may_allow(const struct opener *, const char *path);
bool opener_allow(const struct opener *, const char *path);

/* The real path, or NULL if the path is relative or leads nowhere. Release it with free(). */
char *opener_find(const char *path);
/* The same, and the ruleset is outdated once that file appears, changes or goes. */
char *opener_find_and_watch(const struct opener *, const char *path);
