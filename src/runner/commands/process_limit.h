/* A job that has filled a sandbox's process table would keep every later command from starting. */
#pragma once

#include "runner/session.h"

/* If the table is nearly full, or forks keep failing, and one job holds much of it, kills that job.
 * Returns its id, to be released with free(), or NULL. `refused` says that a start has just failed
 * for want of room. */
char *process_limit_make_room(const struct session *, bool refused);
