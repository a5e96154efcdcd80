/* A process in a sandbox, as a transport. Its output is the reply to envd's Start call. Its input
 * goes in SendInput calls, one at a time, each with all that was written during the one before. */
#pragma once

#include "backends/backend.h"

/* Copies `access`, and takes `arguments`, which are those of /bin/sh. Any failure arrives as the
 * transport's end. Closing the transport ends the process, if the sandbox can be reached. */
struct transport *process_start(struct provider *, const cJSON *access, cJSON *arguments);

/* Ends this provider's transports to that sandbox. */
void processes_end(struct provider *, const char *sandbox_id);
