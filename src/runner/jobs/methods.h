/* The methods for jobs that exist, in the notation of runner/request.h. They read the job's files,
 * so any runner can answer them. `all` means the jobs of every conversation. */
#pragma once

#include "runner/request.h"

/* all. The output has a JobInfo with its `conversation` on each line, as JSON. */
method method_job_list;
/* -> running, counted over every conversation. */
method method_job_count;
/* id, cursor -> cursor, running, and the byte counts head, omitted and tail. The output is the head
 * and the tail of the log from the cursor on. */
method method_job_output;
/* id, record -> changes, since the last such call. Later ones go to the set of `record`. */
method method_job_changes;
/* id */
method method_job_kill, method_job_release;
/* all, released: whether to kill released jobs too. */
method method_job_kill_all;
