/* Paths as text, compared by component. It does no I/O. Release each new string with free(). */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum { PATH_MAX_BYTES = 4096 };

/* Makes a path absolute: "~" is `home`, and a relative one starts at `base`. It keeps "." and "..",
 * whose meaning depends on links. */
char *path_expand(const char *path, const char *base, const char *home);
/* The same without "~". Where there are drives, "/a" is on that of `base`. */
char *path_from(const char *base, const char *path);
char *path_join(const char *folder, const char *rest);
/* Whether this is one component, and neither "." nor "..". */
bool path_is_name(const char *text);
bool path_ends_with(const char *path, const char *end);

/* The rest take real paths. */

/* An anchor is its own parent. */
char *path_parent(const char *path);
/* The same in place. Returns false for an anchor. */
bool path_ascend(char *path);
/* The number of components after the anchor. */
size_t path_depth(const char *path);
/* The part of `path` below `folder`: "" if they are equal, and NULL if it lies elsewhere. */
const char *path_below(const char *path, const char *folder);
/* The same, whatever the case of ASCII letters. */
const char *path_below_any_case(const char *path, const char *folder);
bool path_starts_any_case(const char *text, const char *prefix);
