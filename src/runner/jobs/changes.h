/* Joins jobs to the recording of what they change. */
#pragma once

#include "runner/baseline/baselines.h"

enum { JOB_SETTLE_POLL_MS = 2 };

extern const struct job_hooks job_hooks;

/* For a job that has ended. Returns once its changes have been saved, or on a cancel. */
void job_await_changes(struct request *, const cJSON *record);
