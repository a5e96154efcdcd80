/* Questions about the account, which only its own programs can answer. Each runs under a time
 * limit, and leaves no process behind. */
#pragma once

#include "runner/commands/dispatcher.h"

/* The login shell's PATH, or NULL. Release it with free(). */
char *account_login_path(struct dispatcher *, const cJSON *env);
/* The stdout of a POSIX shell script, or NULL with an error. `ruleset` may be NO_ATTACHMENT, and is
 * closed. Release the result with free(). */
char *account_run_script(struct dispatcher *, const cJSON *env, const char *script, int ruleset,
                         struct error *);
