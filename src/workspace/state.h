/* The folder for what outlives a link, such as jobs. */
#pragma once

#include "core/error.h"
#include "workspace/rules.h"

/* Makes the scope's private folder beside the runner, or else in a temp folder, and never below
 * `real_root`. Adds a rule for each folder that holds some scope's state. Returns the real path, to
 * be released with free(), or NULL. */
char *state_prepare(const char *runner_folder, const char *scope, const char *real_root,
                    struct rules *, struct error *);
