/* Waiting for a job's end on a stream. */
#pragma once

#include "runner/streams/stream.h"

/* id -> a JobInfo, once the job has ended. */
extern const struct stream_type stream_job_wait;
