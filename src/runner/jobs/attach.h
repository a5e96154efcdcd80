/* The streams `job.attach` and `job.input`: a runner's side of control.h. */
#pragma once

#include "runner/streams/stream.h"

/* id, cursor. The output is the log from the cursor on, until the job has ended. Each piece starts
 * with its offset and its length, as big-endian numbers of 64 and 32 bits. A gap between two pieces
 * means that those bytes were skipped. */
extern const struct stream_type stream_job_attach;
/* id, tty: a TerminalSize to set first. The input is keys. It replies once the terminal has taken
 * all of them. */
extern const struct stream_type stream_job_input;
