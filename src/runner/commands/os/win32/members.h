/* The job object that holds a tree's processes. None can leave it, and all die when it is closed,
 * so they never outlive their supervisor. */
#pragma once

#include <stdbool.h>
#include <windows.h>

/* NULL, with the last error, on failure. */
HANDLE members_new(void);
/* Returns whether any process is left. If so, `*member` is one that runs, to be closed by the
 * caller, or NULL if none can be opened just now. */
bool members_pick(HANDLE job, HANDLE *member);
