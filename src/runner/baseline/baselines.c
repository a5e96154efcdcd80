/* The callers' side of the recorders. */
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "runner/baseline/internal.h"
#include "runner/disk/disk.h"
#include "runner/os/system.h"
#include "workspace/path.h"

#define SHARED_KEY "@all" /* no conversation has this key */

enum {
  BEGIN_WAIT_MS = 5000,
  TOOL_WAIT_MS = 1000,
  STOP_WAIT_MS = 30 * 1000, /* removed files may still be on their way into a set */
  CANCEL_POLL_MS = 100,
  JOB_MS = 60 * 60 * 1000,
};

#define FOREVER UINT32_MAX

static char *folder_of_all(const struct baselines *baselines) {
  return path_join(undo_store_folder(baselines->session->undo), "baseline");
}

static struct recorder *add_recorder(struct baselines *baselines, const char *key) {
  struct recorder *recorder = memory_alloc(sizeof *recorder);
  recorder->baselines = baselines;
  recorder->key = string_copy(key);
  recorder->has_recovered = true;
  recorder->wake = condition_new();
  recorder->progress = condition_new();
  list_init(&recorder->activities);
  list_append(&baselines->recorders, &recorder->in_baselines);
  char *all = folder_of_all(baselines);
  baseline_init(&recorder->baseline, baselines->session->undo, path_join(all, key),
                &recorder->abandons_scan);
  free(all);
  return recorder;
}

static void recorder_free(struct recorder *recorder) {
  list_for_each (node, &recorder->activities) activity_free(activity_of(node));
  baseline_fini(&recorder->baseline);
  condition_free(recorder->wake);
  condition_free(recorder->progress);
  free(recorder->key);
  free(recorder);
}

/* Takes the mutex. */
static struct recorder *lock_recorder(const struct request *request) {
  struct baselines *baselines = request->session->baselines;
  const char *key = baselines->is_per_conversation ? request->conversation : SHARED_KEY;
  mutex_lock(baselines->mutex);
  list_for_each (node, &baselines->recorders) {
    if (strcmp(recorder_of(node)->key, key) == 0) return recorder_of(node);
  }
  return add_recorder(baselines, key);
}

static void unlock(struct recorder *recorder) {
  mutex_unlock(recorder->baselines->mutex);
}

static void on_give_way(void *context) {
  struct baselines *baselines = context;
  baselines_remove_idle(baselines, UINT64_MAX, SIZE_MAX);
  mutex_lock(baselines->mutex);
  list_for_each (node, &baselines->recorders) {
    struct recorder *recorder = recorder_of(node);
    if (!recorder->has_thread || !(recorder->is_busy || recorder->takes_space)) continue;
    recorder->must_shed = true;
    recorder_request(recorder);
  }
  mutex_unlock(baselines->mutex);
}

/* What the settings or the budget have no room for is removed. */
static void take_over(struct baselines *baselines, const char *key) {
  struct recorder *recorder = add_recorder(baselines, key);
  bool fits_settings =
      baselines->is_per_conversation ? conversation_is_key(key) : strcmp(key, SHARED_KEY) == 0;
  recorder->takes_space = true;
  if (!fits_settings || !undo_store_is_enabled(baselines->session->undo) ||
      !baseline_measure(&recorder->baseline, &recorder->used_ms))
    recorder->used_ms = 0;
  else
    recorder->needs_recovery = baseline_has_leftovers(&recorder->baseline);
}

struct baselines *baselines_new(const struct session *session, struct job_hooks jobs) {
  struct baselines *baselines = memory_alloc(sizeof *baselines);
  *baselines = (struct baselines){
      .session = session,
      .jobs = jobs,
      .is_per_conversation = json_bool(session->settings, "perConversation", false),
      .is_isolated = json_bool(session->settings, "isolated", false),
      .max_age_ms = json_uint(json_member(session->settings, "undo"), "maxAgeMs", UINT64_MAX),
      .mutex = mutex_new(),
      .thread_ended = condition_new(),
  };
  list_init(&baselines->recorders);
  char *all = folder_of_all(baselines);
  cJSON *keys = disk_list(all), *key;
  cJSON_ArrayForEach (key, keys) take_over(baselines, key->valuestring);
  cJSON_Delete(keys);
  free(all);
  baselines_expire(baselines);

  undo_store_observe(session->undo, (struct undo_observer){on_give_way, baselines});
  mutex_lock(baselines->mutex);
  list_for_each (node, &baselines->recorders) {
    struct recorder *recorder = recorder_of(node);
    recorder->needs_recovery &= recorder->takes_space;
    recorder->has_recovered = !recorder->needs_recovery || !recorder_request(recorder);
  }
  mutex_unlock(baselines->mutex);
  return baselines;
}

bool baselines_stop(struct baselines *baselines) {
  uint64_t due_ms = clock_now_ms() + STOP_WAIT_MS;
  mutex_lock(baselines->mutex);
  baselines->is_stopping = true;
  list_for_each (node, &baselines->recorders) {
    struct recorder *recorder = recorder_of(node);
    recorder->abandons_scan = !recorder_is_recording(recorder, true);
    if (recorder->has_thread) recorder_request(recorder);
  }
  for (uint64_t now_ms; baselines->thread_count > 0 && (now_ms = clock_now_ms()) < due_ms;)
    condition_wait_for(baselines->thread_ended, baselines->mutex, due_ms - now_ms);
  bool has_stopped = baselines->thread_count == 0;
  mutex_unlock(baselines->mutex);
  return has_stopped;
}

void baselines_free(struct baselines *baselines) {
  list_for_each (node, &baselines->recorders) recorder_free(recorder_of(node));
  condition_free(baselines->thread_ended);
  mutex_free(baselines->mutex);
  free(baselines);
}

/* The rest need the mutex, unless they are public. */

/* Returns the flag, which may still be false after the time or a cancel. */
static bool await_flag(struct recorder *recorder, const bool *flag, struct request *request,
                       uint64_t timeout_ms) {
  uint64_t due_ms = clock_now_ms() + timeout_ms;
  for (uint64_t now_ms; !*flag && (now_ms = clock_now_ms()) < due_ms;) {
    if (request_is_cancelled(request)) break;
    condition_wait_for(recorder->progress, recorder->baselines->mutex,
                       due_ms - now_ms < CANCEL_POLL_MS ? due_ms - now_ms : CANCEL_POLL_MS);
  }
  return *flag;
}

static struct activity *add_activity(struct recorder *recorder, const struct request *request,
                                     const cJSON *record, struct list *successor) {
  struct activity *activity = activity_new(recorder, request->conversation, record);
  activity->is_owned = true;
  list_append(successor, &activity->in_recorder);
  if (record) recorder->used_ms = clock_wall_ms();
  return activity;
}

static void await_readiness(struct activity *activity, struct request *request) {
  if (!await_flag(activity->recorder, &activity->is_ready, request, BEGIN_WAIT_MS))
    activity->is_unfinished = true;
}

/* The caller's last word on an activity. One that has not ended is left to the recorder's thread.
 */
static void disown(struct activity *activity) {
  activity->is_owned = false;
  if (activity->has_ended || !activity->recorder->has_thread) activity_free(activity);
}

static void end_and_report(struct activity *activity, struct request *request) {
  activity->wants_end = true;
  /* Before its start there is nothing to compare with, and the first scan may take long. */
  if (!activity->has_ended && recorder_request(activity->recorder) && activity->has_started)
    await_flag(activity->recorder, &activity->has_ended, request, FOREVER);
  if (activity->has_ended || !activity->has_started)
    cJSON_AddItemToObject(request->reply, "changes", activity_summary(activity));
  disown(activity);
}

static const cJSON *record_of(const struct request *request) {
  bool is_enabled = undo_store_is_enabled(request->session->undo);
  return is_enabled ? json_member(request->params, "record") : NULL;
}

struct activity *activity_begin(struct request *request, bool is_confined) {
  if (!record_of(request)) return NULL;
  struct recorder *recorder = lock_recorder(request);
  struct activity *activity =
      add_activity(recorder, request, record_of(request), &recorder->activities);
  activity->may_unmount = !is_confined && !recorder->baselines->is_isolated;
  if (recorder_request(recorder)) await_readiness(activity, request);
  unlock(recorder);
  return activity;
}

void activity_end(struct activity *activity, struct request *request) {
  if (!activity) return;
  struct recorder *recorder = lock_recorder(request);
  end_and_report(activity, request);
  unlock(recorder);
}

static struct activity *find_job(const struct recorder *recorder, const struct request *request,
                                 const char *id, bool may_be_ending) {
  list_for_each (node, &recorder->activities) {
    struct activity *activity = activity_of(node);
    if (activity->job && strcmp(activity->job, id) == 0 &&
        (may_be_ending || !activity->wants_end) &&
        strcmp(activity->conversation, request->conversation) == 0)
      return activity;
  }
  return NULL;
}

static void set_job(struct activity *activity, const char *id, uint64_t expires_ms) {
  activity->job = string_copy(id);
  activity->expires_ms = expires_ms;
  activity->recorder->have_activities_changed = true;
}

/* One round ends the old activity and starts the next, so that no change falls between them. With
 * another record the job counts as the newest. */
static void split_activity(struct activity *old, struct request *request, const char *id,
                           const cJSON *record) {
  struct recorder *recorder = old->recorder;
  struct activity *next = add_activity(recorder, request, record ? record : old->record,
                                       record ? &recorder->activities : &old->in_recorder);
  next->may_unmount = old->may_unmount;
  set_job(next, id, record ? clock_wall_ms() + JOB_MS : old->expires_ms);
  next->is_owned = false;
  old->is_owned = true;
  end_and_report(old, request);
}

/* Until then, a later runner would take the job for a command that died with this one. Its activity
 * may end and go meanwhile, so it is looked for each time. */
static void await_job_saved(struct recorder *recorder, struct request *request, const char *id) {
  uint64_t due_ms = clock_now_ms() + BEGIN_WAIT_MS;
  for (const struct activity *activity; (activity = find_job(recorder, request, id, false));) {
    if (activity->is_saved_as_job || activity->is_unfinished || !activity->has_started ||
        request_is_cancelled(request) || clock_now_ms() >= due_ms)
      return;
    condition_wait_for(recorder->progress, recorder->baselines->mutex, CANCEL_POLL_MS);
  }
}

void activity_give_to_job(struct activity *activity, struct request *request, const char *id,
                          bool reports) {
  if (!activity) return;
  struct recorder *recorder = lock_recorder(request);
  activity->expires_ms = clock_wall_ms() + JOB_MS;
  if (reports) {
    split_activity(activity, request, id, NULL);
  } else {
    set_job(activity, id, activity->expires_ms);
    recorder_request(recorder);
    disown(activity);
    await_job_saved(recorder, request, id);
  }
  unlock(recorder);
}

/* Its activity may end and go while this waits, so it is looked for each time. */
static void await_job_readiness(struct recorder *recorder, struct request *request,
                                const char *id) {
  uint64_t due_ms = clock_now_ms() + BEGIN_WAIT_MS;
  for (struct activity *activity;
       (activity = find_job(recorder, request, id, false)) && !activity->is_ready;) {
    if (!recorder->has_thread || request_is_cancelled(request) || clock_now_ms() >= due_ms) {
      activity->is_unfinished = true;
      return;
    }
    condition_wait_for(recorder->progress, recorder->baselines->mutex, CANCEL_POLL_MS);
  }
}

bool baselines_split_job(struct request *request, const char *id, bool is_confined) {
  struct recorder *recorder = lock_recorder(request);
  await_flag(recorder, &recorder->has_recovered, request, FOREVER);
  const cJSON *record = record_of(request);
  struct activity *old = find_job(recorder, request, id, false);
  if (old) {
    split_activity(old, request, id, record);
  } else if (record) {
    struct activity *activity = add_activity(recorder, request, record, &recorder->activities);
    activity->may_unmount = !is_confined && !recorder->baselines->is_isolated;
    set_job(activity, id, clock_wall_ms() + JOB_MS);
    recorder_request(recorder);
    disown(activity);
  }
  if (record) await_job_readiness(recorder, request, id);
  unlock(recorder);
  return old;
}

bool baselines_is_job_settled(const struct request *request, const char *id) {
  struct recorder *recorder = lock_recorder(request);
  struct activity *open = find_job(recorder, request, id, false);
  if (open) {
    open->wants_end = true;
    recorder_request(recorder);
  }
  bool is_settled = recorder->has_recovered && !find_job(recorder, request, id, true);
  unlock(recorder);
  return is_settled;
}

static struct activity *begin_tool(struct recorder *recorder, struct request *request,
                                   enum tool_reach reach) {
  static const char *const path_keys[] = {"path", "from", "to"};
  struct activity *activity = add_activity(recorder, request, NULL, &recorder->activities);
  activity->reach = reach;
  activity->paths = cJSON_CreateArray();
  for (size_t i = 0; reach != REACH_SETS && i < COUNT_OF(path_keys); i++) {
    const char *path = json_string(request->params, path_keys[i], NULL);
    if (path) json_append_string(activity->paths, path);
  }
  bool is_narrow = reach == REACH_ENTRIES || reach == REACH_CONTENTS;
  await_flag(recorder, &recorder->has_recovered, request, is_narrow ? TOOL_WAIT_MS : FOREVER);
  if (recorder_is_recording(recorder, true) && recorder_request(recorder))
    await_flag(recorder, &activity->has_started, request, is_narrow ? TOOL_WAIT_MS : FOREVER);
  else
    activity->has_started = true;
  return activity;
}

static void end_tool(struct activity *activity, struct request *request) {
  struct recorder *recorder = activity->recorder;
  if (!recorder->is_busy && !recorder_is_recording(recorder, false)) {
    activity_free(activity);
    return;
  }
  activity->wants_end = true;
  /* A removed file's space is held until the round. */
  if (recorder_request(recorder) && activity->reach != REACH_SETS &&
      recorder_is_recording(recorder, true))
    await_flag(recorder, &activity->has_ended, request, TOOL_WAIT_MS);
  disown(activity);
}

bool baselines_run_tool(struct request *request, method *run, enum tool_reach reach) {
  if (reach == REACH_NOTHING || !undo_store_is_enabled(request->session->undo)) return run(request);
  struct recorder *recorder = lock_recorder(request);
  struct activity *activity = begin_tool(recorder, request, reach);
  unlock(recorder);
  bool succeeded = run(request);
  mutex_lock(recorder->baselines->mutex);
  end_tool(activity, request);
  unlock(recorder);
  return succeeded;
}
