/* The folder for what outlives a link, such as jobs. */
#pragma once

#include "core/error.h"
#include "workspace/os/folder.h"
#include "workspace/rules.h"

/* Makes the scope's private folder beside the runner, or else in a temp folder, and never below
 * `real_root`. Adds a rule for each folder that holds some scope's state. Returns the real path, to
 * be released with free(), or NULL. */
char *state_prepare(const char *runner_folder, const char *scope, const char *real_root,
                    struct rules *, struct error *);

/* Whether a real path still has the type, owner and mode that it had. In a temp folder, anyone can
 * take the name of what was removed. */
bool state_is_still_own(const char *path, const struct entry *then);
/* These make a removed folder again, as private as it was, and the cache folder that held it. They
 * refuse one that somebody else has made. Each result is 0 or an errno value. */
int state_restore(const char *state_folder);
int state_restore_runner_folder(const char *runner_folder);
