/* A job's `record` file, format 1. It is lines of JSON, where a later line overrides an earlier one
 * and a line without its newline does not count.
 *
 *   first    `format`, `conversation` and a JobInfo, whose `confined` and `tty` may be missing
 *   second   `state`, `exitCode`, `signal`, `timedOut` and `endedAt`; `survivors` if processes
 *            outlived a kill; `outputBytes` if the log could not be written to its end
 *
 * The supervisor holds a write lock on it while the job runs, and kills the job on SIGTERM. */
#pragma once

#include "core/error.h"
#include "core/json.h"
#include "runner/process/os/tree.h"

enum { JOB_FORMAT = 1 };

/* Release it with free(). */
char *job_record_path(const char *folder);
/* A JobInfo with its `conversation`, and with `endedAt` unless it runs or is lost. Returns NULL
 * with NOT_FOUND, or with UNSUPPORTED for a newer format. */
cJSON *job_record_read(const char *folder, struct error *);
bool job_is_running(const cJSON *record);
/* A terminal's size has a file of its own, so that resizing does not grow the record. */
void job_record_set_size(const char *folder, struct terminal_size);
/* So has what the job changed, which the runner learns after the supervisor has gone. NULL removes
 * it. The record of a job that has ended includes it. */
void job_record_set_changes(const char *folder, const cJSON *changes);
void job_record_add_changes(const char *folder, cJSON *target);
/* So has the mark of a released job, which outlasts its timeout and job.killAll. Only the
 * supervisor may write to the record. The record includes it as `released`. */
bool job_record_set_released(const char *folder);
bool job_record_is_released(const char *folder);

/* Sets each member of `source` in `target`. */
void job_copy_members(cJSON *target, const cJSON *source);
/* Sets the members of a JobInfo in `target`. */
void job_copy_info(cJSON *target, const cJSON *record);
