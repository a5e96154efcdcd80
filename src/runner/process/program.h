/* The runner's own file, from which supervisors start. It lives in a cache, which people clear, so
 * it is held open and can be put back. */
#pragma once

#include "core/error.h"

struct program;

struct program *program_open(const char *path);
void program_close(struct program *);

/* Makes sure that the path leads to this program. That takes one system call if it still does.
 * Safe on any thread. */
bool program_restore(struct program *, struct error *);
