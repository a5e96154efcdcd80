/* Autorun files: those that a program runs, or takes commands from, although its own command line
 * does not name them. Whoever changes one decides what a harmless command such as `git status`
 * does. A doubt counts as a yes, which only leads to a question. */
#pragma once

#include "runner/undo/path_map.h"
#include "workspace/walk.h"

/* Whether the names in an absolute path make it one. Those of the workspace itself do not count. */
bool autorun_is_named(const struct boundary *, const char *path);

/* The same for a real path, which need not exist. It also reads the folders above, for a repository
 * or a Python environment under any name, and for links and git settings that lead to the path. */
bool autorun_covers(const struct boundary *, const char *real_path);

/* For many paths of one boundary at one moment: each folder is read once. All zeroes is empty. */
struct autorun_cache {
  struct path_map folders;
};

bool autorun_covers_cached(struct autorun_cache *, const struct boundary *, const char *real_path);
void autorun_cache_fini(struct autorun_cache *);

/* The path of one such file below the folder at a place, relative to it, or NULL. It is "" where
 * the folder is too large to tell or cannot be read. Release it with free(). */
char *autorun_find_within(const struct place *);
