/* A supervisor's side of its job's socket. Any runner may connect. On each connection, a request
 * and its reply take turns (process/message.h):
 *
 *   `cursor`    is answered with a greater `cursor` once the log reaches that far
 *   `tty`       is answered once the terminal has that size, or with a `failure`
 *   a body      is answered once the terminal has taken all of it
 *
 * Output travels only through the log, so no reader can hold up the job. The connections close
 * after the job's ending is recorded. When too many are open, a request for a `cursor` is answered
 * by closing, which leaves room for typing. */
#pragma once

#include "runner/jobs/writer.h"

enum { CONTROL_MAX_INPUT_BYTES = IPC_SURE_BYTES - 1024 };

struct job_control;

/* NULL where there can be no socket. */
struct job_control *job_control_new(const struct job_writer *);
/* It no longer looks at the writer. NULL is harmless. */
void job_control_free(struct job_control *);

/* Answers what can be answered, and then is tree_wait() for the tree and the connections. */
void job_control_wait(struct job_control *, struct tree *, uint64_t timeout_ms);
