/* A supervisor's side of a job: it makes the job's files and keeps them up to date. */
#pragma once

#include "runner/commands/capture.h"
#include "runner/commands/os/tree.h"

struct job_keeper;

/* `job` is a task's member of that name; `age_ms` is how long the command has run already. Returns
 * NULL with an error, which is LIMIT when too many jobs run. */
struct job_keeper *job_keeper_new(const cJSON *job, uint64_t age_ms, struct error *);
/* A JobInfo. */
const cJSON *job_keeper_info(const struct job_keeper *);
/* Returns when to call it again even if there is no new output, or UINT64_MAX. */
uint64_t job_keeper_save_log(struct job_keeper *, const struct capture *log);

/* These free the keeper. `status` is NULL for a job that was killed. */
void job_keeper_finish(struct job_keeper *, const struct capture *log,
                       const struct exit_status *status, bool timed_out);
/* For a command that never started. */
void job_keeper_discard(struct job_keeper *);
