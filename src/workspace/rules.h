/* Gathers a session's protected paths, each as the real path that it has now. */
#pragma once

#include "workspace/boundary.h"

struct rules {
  struct rule *items;
  size_t count;
  struct pattern *patterns;
  size_t pattern_count;
};

/* Protects an absolute path, and where it leads if it is a link. */
void rules_add_tree(struct rules *, const char *path);
/* Takes the pattern's strings. */
void rules_add_pattern(struct rules *, struct pattern);
/* Protects the system's secrets and the private entries of every home folder. */
void rules_add_built_in(struct rules *, const char *real_home);
void rules_fini(struct rules *);
