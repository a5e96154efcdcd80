/* Starting commands: the methods `exec` and `job.start` of docs/protocol.md. */
#pragma once

#include <stdatomic.h>

#include "runner/request.h"

/* Only the last member changes after `hello`. */
struct commands {
  cJSON *env, *terminal_env;
  char *shell;
  struct dispatcher *dispatcher;
  struct confinement *confinement;
  struct error read_only_problem;
  struct cgroup *cgroup;       /* NULL unless the target is a sandbox */
  atomic_size_t refusals_seen; /* the count of refused forks when a command last started */
};

/* Settles the shell, the environment and whether commands can be confined. `session->workspace`
 * must exist, and the session must outlive the result. Returns NULL with an error. */
struct commands *commands_new(const struct session *, struct error *);
/* No call may be running. Jobs live on. NULL is harmless. */
void commands_free(struct commands *);
/* Adds `shell`, `canConfine`, `canReadOnly` and perhaps `confineProblem` and code pages to a
 * TargetFacts. */
void commands_describe(struct commands *, cJSON *facts);

method method_exec, method_job_start, method_programs;

/* `runner supervise`, which only a runner starts. */
int supervisor_main(void);
