/* A recorder's thread. It lives while the baseline is loaded. */
#include "runner/baseline/internal.h"
#include "runner/os/system.h"

enum {
  TICK_MS = 100,              /* between looks at jobs and at the disk's floor */
  RETRY_MS = 1000,            /* for a folder that another runner has */
  KEEP_CLONES_MS = 60 * 1000, /* a clone keeps the space of a file that someone removes */
  KEEP_LOADED_MS = 15 * 60 * 1000,
};

bool recorder_is_recording(const struct recorder *recorder, bool must_have_started) {
  list_for_each (node, &recorder->activities) {
    const struct activity *activity = activity_of(node);
    if (activity->record && (activity->has_started || !must_have_started)) return true;
  }
  return false;
}

static void release_clones(struct recorder *recorder) {
  baseline_release_holds(&recorder->baseline, true, LOSS_NO_BASELINE);
}

static void unload(struct recorder *recorder) {
  baseline_unload(&recorder->baseline);
  baselines_expire(recorder->baselines);
}

static void run_unlocked(struct recorder *recorder, void (*work)(struct recorder *)) {
  struct mutex *mutex = recorder->baselines->mutex;
  while (recorder->is_busy) condition_wait(recorder->wake, mutex);
  recorder->is_busy = true;
  mutex_unlock(mutex);
  work(recorder);
  mutex_lock(mutex);
  recorder->is_busy = false;
  recorder->node_count = recorder->baseline.scanner.node_count;
  recorder->takes_space |= recorder->node_count > 0;
}

/* Returns whether a request came in that time. */
static bool await_request(struct recorder *recorder, uint64_t timeout_ms) {
  uint64_t due_ms = clock_now_ms() + timeout_ms;
  for (uint64_t now_ms; !recorder->has_request && (now_ms = clock_now_ms()) < due_ms;) {
    bool is_idle = !recorder->needs_recovery && !recorder_is_recording(recorder, false);
    if (recorder->baselines->is_stopping || (is_idle && recorder->node_count == 0)) break;
    condition_wait_for(recorder->wake, recorder->baselines->mutex, due_ms - now_ms);
  }
  return recorder->has_request;
}

/* Returns false once the baseline has been unloaded and nothing is asked. */
static bool await_work(struct recorder *recorder) {
  if (recorder->is_filling) return true;
  bool is_recording = recorder_is_recording(recorder, false);
  if (is_recording || recorder->needs_recovery) {
    await_request(recorder, is_recording ? TICK_MS : RETRY_MS);
    return true;
  }
  if (await_request(recorder, KEEP_CLONES_MS)) return true;
  run_unlocked(recorder, release_clones);
  if (await_request(recorder, KEEP_LOADED_MS - KEEP_CLONES_MS)) return true;
  run_unlocked(recorder, unload);
  return recorder->has_request;
}

static void run(void *context) {
  struct recorder *recorder = context;
  struct baselines *baselines = recorder->baselines;
  mutex_lock(baselines->mutex);
  for (bool is_last = false; !is_last;) {
    is_last = baselines->is_stopping;
    run_unlocked(recorder, recorder_run_round);
    if (is_last)
      run_unlocked(recorder, unload);
    else
      is_last = !await_work(recorder);
  }
  recorder->has_thread = false;
  baselines->thread_count--;
  condition_broadcast(baselines->thread_ended);
  mutex_unlock(baselines->mutex);
}

bool recorder_request(struct recorder *recorder) {
  if (!recorder->has_thread) {
    if (!thread_start(run, recorder)) return false;
    recorder->has_thread = true;
    recorder->baselines->thread_count++;
  }
  recorder->has_request = true;
  condition_signal(recorder->wake);
  return true;
}
