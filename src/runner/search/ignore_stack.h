/* The .gitignore files that are in force in a folder. Each is read only if the search could also
 * show it, so nothing that is protected or unapproved affects a result. */
#pragma once

#include "runner/files/access.h"
#include "runner/search/watchdog.h"

/* The innermost file, which points to the next. NULL is the empty stack. */
struct ignore_stack;

/* Adds the .gitignore of an open folder with this real path, if it can be read. The caller has
 * checked that it may be. */
struct ignore_stack *ignore_stack_push(struct ignore_stack *, handle folder, const char *path);
/* Frees the files that were pushed on `base`, or all of them if `base` is not among them. */
void ignore_stack_free(struct ignore_stack *, const struct ignore_stack *base);

/* The pattern that ignores a real path in the innermost folder, or NULL. */
const char *ignore_stack_find(const struct ignore_stack *, const char *path, bool is_folder,
                              struct watchdog);

/* The files of the folders above the searched one: up to the top of its repository, or without one
 * up to the workspace. `*is_ignored` says whether they ignore that folder or one on the way. */
struct ignore_stack *ignore_stack_above(const struct access *, struct watchdog, bool *is_ignored);
