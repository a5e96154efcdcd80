/* The streams `job.attach` and `job.input` of docs/protocol.md: a runner's side of control.h. */
#pragma once

#include "runner/streams/stream.h"

extern const struct stream_type stream_job_attach, stream_job_input;
