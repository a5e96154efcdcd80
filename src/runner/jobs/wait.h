/* Waiting for a job's end on a stream. */
#pragma once

#include "runner/process/os/lockfile.h"
#include "runner/streams/stream.h"

extern const struct stream_type stream_job_wait;

/* For each step of a stream that lasts as long as a job, with a watch of the job's record. While
 * the job runs, it also has the stream wait for the end. */
bool job_stream_runs(struct stream *, struct lockfile_watch *);
