/* What only the user's own programs can answer. Each runs under a time
 * limit, and leaves no process behind. */
#pragma once

#include "runner/process/dispatcher.h"

/* The PATH of a login shell and of an interactive one after it, or NULL. Release it with free(). */
char *query_login_path(struct dispatcher *, const cJSON *env);
/* The stdout of a POSIX shell script, or NULL with an error. It closes the rulesets. */
char *query_script(struct dispatcher *, const cJSON *env, const char *script,
                   struct descriptors rulesets, struct error *);
/* The same, as a read-only command with no scratch folder. */
char *query_read_only(struct dispatcher *, const cJSON *env, const char *script,
                      struct descriptors rulesets, struct error *);
