/* What only the user's own programs can answer. Each runs under a time
 * limit, and leaves no process behind. */
#pragma once

#include "runner/process/dispatcher.h"

/* The login shell's PATH, or NULL. Release it with free(). */
char *query_login_path(struct dispatcher *, const cJSON *env);
/* The stdout of a POSIX shell script, or NULL with an error. `ruleset` may be NO_DESCRIPTOR, and is
 * closed. Release the result with free(). */
char *query_script(struct dispatcher *, const cJSON *env, const char *script, int ruleset,
                   struct error *);
