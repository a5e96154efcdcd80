/* Starting commands. A request becomes a *spec*, which is all that a supervisor needs to run one
 * command. The methods are in the notation of runner/request.h. */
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

/* These two take scriptBytes, cwd, env, timeoutMs (0 for none), maxOutputBytes, confine,
 * accountHome, consolePort and record. The input is `scriptBytes` of script, and then stdin. */

/* promoteAfterMs, readOnly, onlyRemoves -> exitCode, signal, timedOut, jobId, promoted, limitHit,
 * and for each of stdout and stderr the byte counts head, omitted and tail. The output is those
 * heads and tails, which are not decoded. `readOnly` overrides confine, promoteAfterMs, record. */
method method_exec;
/* tty: a TerminalSize -> a JobInfo. It refuses `readOnly`. */
method method_job_start;

/* names -> found: those on a command's PATH. */
method method_programs;

/* `runner supervise`, which only a runner starts. */
int supervisor_main(void);
