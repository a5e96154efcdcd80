/* A process in a sandbox, as a transport. Its output is the reply to envd's Start call. Its input
 * goes in SendInput calls, one at a time, each with all that was written during the one before. */
#pragma once

#include "backends/backend.h"

#define E2B_RUNNER_FAILED "e2b.runner-failed"

/* Starts `/bin/sh -s`, and copies `access`. Any failure arrives as the transport's end. Closing the
 * transport ends the process, if the sandbox can be reached. */
struct transport *process_start(struct provider *, const cJSON *access);
/* Whether the connection to it was lost while it ran. */
bool process_was_cut_off(const struct transport *);

/* Ends this provider's transports to that sandbox. */
void processes_end(struct provider *, const char *sandbox_id);
