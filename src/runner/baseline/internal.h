/* Each workspace has a *recorder*, whose thread does all work on the baseline, in rounds. Callers
 * only add activities, ask for a round and wait. So a slow disk delays a command by no more than
 * the caller chooses. One mutex guards all below but the baseline, and is never held during I/O. */
#pragma once

#include "core/list.h"
#include "runner/baseline/baseline.h"
#include "runner/baseline/baselines.h"
#include "runner/os/thread.h"

struct activity {
  struct list in_recorder;
  struct recorder *recorder;

  /* These never change. */
  char *conversation;
  cJSON *record; /* NULL for a tool's activity, which only keeps changes out of the others */
  bool may_unmount;
  enum tool_reach reach;
  cJSON *paths; /* a tool's, as its request spells them */

  char *job;            /* its id */
  uint64_t expires_ms;  /* by the wall clock, if it is a job's */
  uint64_t until_ms;    /* what is written later is not its own */
  cJSON *changes;       /* the sum of its steps, or NULL */
  bool is_owned;        /* a caller waits for it, and will free it */
  bool has_started;     /* the tree is as it was at its start */
  bool is_ready;        /* and contents are kept */
  bool is_saved_as_job; /* so a later runner goes on recording it */
  bool is_unfinished, wants_end, has_ended;
};

struct recorder {
  struct list in_baselines;
  struct baselines *baselines;
  char *key;
  struct baseline baseline; /* belongs to the thread that set `is_busy` */
  struct condition *wake, *progress;
  struct list activities; /* the oldest first */
  atomic_bool has_request, abandons_scan;
  bool has_thread, is_busy;
  bool needs_recovery; /* another runner has left something in the folder */
  bool has_recovered;  /* or has tried once */
  bool have_activities_changed, is_filling, must_shed;
  uint64_t used_ms;  /* by the wall clock */
  size_t node_count; /* 0 unless it is loaded */
  bool takes_space;
};

struct baselines {
  const struct session *session;
  struct job_hooks jobs;
  bool is_per_conversation, is_isolated;
  uint64_t max_age_ms;
  struct mutex *mutex;
  struct condition *thread_ended;
  struct list recorders;
  size_t thread_count;
  bool is_stopping;
};

#define activity_of(node) container_of(node, struct activity, in_recorder)
#define recorder_of(node) container_of(node, struct recorder, in_baselines)

/* activity.c */

/* Not yet in the recorder's list. It copies its arguments. */
struct activity *activity_new(struct recorder *, const char *conversation, const cJSON *record);
void activity_free(struct activity *);
/* Adds a step's `changes` to the activity's. */
void activity_add_changes(struct activity *, const cJSON *step);
/* A copy of its `changes`, also where it never had a step. */
cJSON *activity_summary(struct activity *);
/* For the baseline's notes, and back. The second gives NULL for what is not an activity. */
cJSON *activity_export(const struct activity *);
struct activity *activity_import(struct recorder *, const cJSON *);

/* recorder.c. The caller holds the mutex. */

/* Asks for a round. Fails if no thread can be started. */
bool recorder_request(struct recorder *);
/* Whether it has a command's or job's activity, perhaps only one that has started. */
bool recorder_is_recording(const struct recorder *, bool must_have_started);

/* round.c. The caller has set `is_busy`, and does not hold the mutex. */

void recorder_run_round(struct recorder *);

/* eviction.c. The caller does not hold the mutex. */

/* Removes the folders of idle baselines that were last used before that time, the oldest first, and
 * at most `limit` of them. Returns how many. */
size_t baselines_remove_idle(struct baselines *, uint64_t used_before_ms, size_t limit);
/* Those that have not been used for as long as a set is kept. */
void baselines_expire(struct baselines *);
/* Unloads idle baselines while too many are loaded. Returns how many nodes this one may have. */
size_t baselines_limit_memory(struct recorder *);
