/* Records what commands and jobs change in their workspaces. An *activity* is one of them while it
 * runs. A workspace is compared with its baseline whenever an activity begins or ends, and what
 * differs goes to those that ran meanwhile, or to nobody. A move is found by the file's identity.
 * A runner that starts after a kill finishes the open recordings, and marks them `unfinished`.
 *
 * Trapping system calls with seccomp would need no baseline, but it changes what commands do: it
 * makes some of BusyBox's redirections fail with EINTR. */
#pragma once

#include "runner/request.h"

struct baselines;
struct activity;

/* What a baseline needs of jobs, which lie above it. An `id` may come from a damaged file. */
struct job_hooks {
  /* If not, it sets `*ended_ms` where that is known. */
  bool (*is_running)(const struct session *, const char *conversation, const char *id,
                     uint64_t *ended_ms);
  void (*save_changes)(const struct session *, const char *conversation, const char *id,
                       const cJSON *changes);
};

/* For `hello`, once the session has its store. It takes over what earlier runners left. */
struct baselines *baselines_new(const struct session *, struct job_hooks);
/* No call may be running. It leaves jobs' activities to the next runner. If it returns false, a
 * thread is stuck on the disk and nothing may be freed. */
bool baselines_stop(struct baselines *);
void baselines_free(struct baselines *);

/* Waits up to five seconds for the baseline. NULL unless the request has a `record` and undo is on.
 * One of the next two must follow, and both accept NULL. */
struct activity *activity_begin(struct request *, bool is_confined);
/* Adds `changes` to the reply. After a cancel it does not wait, and the set still gets them. */
void activity_end(struct activity *, struct request *);
/* The activity lasts until the job ends, or for an hour. If it `reports`, the reply gets the
 * changes so far, and the job only the rest. */
void activity_give_to_job(struct activity *, struct request *, const char *id, bool reports);

/* Puts a running job's changes so far into their set and the reply. Later ones go to the request's
 * `record` if it has one. Returns false if the job had no activity. */
bool baselines_split_job(struct request *, const char *id, bool is_confined);
/* For a job that has ended: whether its changes have been saved. It never blocks. */
bool baselines_is_job_settled(const struct request *, const char *id);

/* What a method has to do with the workspace. */
enum tool_reach {
  REACH_NOTHING,
  REACH_SETS,      /* it reads change sets, which should be up to date */
  REACH_ENTRIES,   /* it changes `path`, or `from` and `to` */
  REACH_CONTENTS,  /* the same, or what a link there leads to */
  REACH_WORKSPACE, /* it may change any path */
};

/* Runs the method, and keeps what it changes out of the sets of running commands and jobs. */
bool baselines_run_tool(struct request *, method *, enum tool_reach);
