/* Waiting for a job's end on a stream. */
#pragma once

#include "runner/streams/stream.h"

extern const struct stream_type stream_job_wait;
