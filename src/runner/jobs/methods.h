/* The methods of docs/protocol.md for jobs that exist. They read the job's files, so any runner can
 * answer them. */
#pragma once

#include "runner/request.h"

method method_job_list, method_job_output, method_job_kill, method_job_release, method_job_kill_all,
    method_job_count, method_job_changes;
