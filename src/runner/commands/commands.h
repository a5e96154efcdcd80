/* The runner's command side: the methods exec and job.* of docs/protocol.md. */
#pragma once

#include "runner/request.h"

/* Settles the shell, the environment and whether commands can be confined. `session->workspace`
 * must exist, and the session must outlive the result. Returns NULL with an error. */
struct commands *commands_new(const struct session *, struct error *);
/* No call may be running. Jobs live on. NULL is harmless. */
void commands_free(struct commands *);
/* Adds `shell`, `canConfine` and perhaps `confineProblem` and `codePage` to a TargetFacts. */
void commands_describe(struct commands *, cJSON *facts);

method method_exec;
method method_job_start;
method method_job_list;
method method_job_output;
method method_job_wait;
method method_job_kill;
method method_job_kill_all;
method method_job_count;

/* `runner supervise`, which only a runner starts. It takes main()'s own arguments. */
int supervisor_main(int argc, char **argv);
/* `runner init`: PID 1 of a container. */
int init_main(void);
