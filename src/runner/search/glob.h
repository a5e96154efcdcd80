/* Globs: `*`, `?`, `**`, `[a-z]`, `[!a-z]`, `{a,b}` and `\` to escape. It does no I/O. */
#pragma once

#include "core/error.h"

/* A regular expression for the whole of what the glob matches. Release it with free(). */
char *glob_to_pattern(const char *glob, struct error *);

/* Whether the name stands in a glob or a path as a whole component or alternative. */
bool glob_names(const char *glob, const char *name);
