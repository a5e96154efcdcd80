/* What a process keeps of its command after it has left both its parent and its session: the output
 * pipes, and a variable. Either may be missing. A daemon closes the pipes, and the system hides the
 * environment of Apple's own programs. */
#pragma once

#include <sys/types.h>
#include <time.h>

#include "core/json.h"

/* Notes the pipes of this supervisor's next command, and adds the variable to its `env`. */
void markers_set(const int standard[3], cJSON *env);
/* Whether a process is young enough to be that command's. Always false in any other program. */
bool markers_possible(time_t started);
/* Whether such a process bears a marker of the command. False too if it has ended. */
bool markers_found(pid_t pid);
/* Whether a process has the variable of any command of that supervisor. For the runner. */
bool markers_name_supervisor(pid_t pid, pid_t supervisor);
