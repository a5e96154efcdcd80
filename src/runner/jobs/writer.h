/* A supervisor's side of a job: it makes the job's files and keeps them up to date. */
#pragma once

#include "runner/process/capture.h"
#include "runner/process/os/tree.h"

struct job_writer;

/* `job` is a spec's member of that name; `age_ms` is how long the command has run already. Returns
 * NULL with an error, which is LIMIT when too many jobs run. */
struct job_writer *job_writer_new(const cJSON *job, uint64_t age_ms, struct error *);
/* A JobInfo. */
const cJSON *job_writer_info(const struct job_writer *);
const char *job_writer_folder(const struct job_writer *);
/* How much of the output the log accounts for. */
uint64_t job_writer_saved_bytes(const struct job_writer *);
bool job_writer_is_released(const struct job_writer *);
/* How often the job's folder was found removed, and made again. */
unsigned job_writer_restorations(const struct job_writer *);
/* Also puts back a removed folder. Returns when to call it again even if there is no new output. */
uint64_t job_writer_save_log(struct job_writer *, const struct capture *log);

/* These free the writer. `status` is NULL for a job that was killed, which may have `survivors`. */
void job_writer_finish(struct job_writer *, const struct capture *log,
                       const struct exit_status *status, bool timed_out, bool survivors);
/* For a command that never started. */
void job_writer_discard(struct job_writer *);
