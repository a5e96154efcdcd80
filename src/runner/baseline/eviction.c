/* Bounds what the baselines of many workspaces take together. An idle one is dealt with on the
 * thread that needs its room. */
#include "runner/baseline/internal.h"
#include "runner/os/system.h"

enum {
  MAX_LOADED = 16,
  MAX_IDLE_NODES = 300 * 1000,
  MAX_ALL_NODES = 2 * TREE_MAX_NODES,
};

static bool is_idle(const struct recorder *recorder) {
  return !recorder->is_busy && recorder->has_recovered && !recorder_is_recording(recorder, false);
}

/* The caller holds the mutex, which this lets go of meanwhile. */
static void evict(struct recorder *recorder, void (*work)(struct baseline *)) {
  struct mutex *mutex = recorder->baselines->mutex;
  recorder->is_busy = true;
  mutex_unlock(mutex);
  work(&recorder->baseline);
  mutex_lock(mutex);
  recorder->is_busy = recorder->is_filling = false;
  recorder->node_count = 0;
  condition_signal(recorder->wake);
}

static struct recorder *find_removable(struct baselines *baselines, uint64_t used_before_ms) {
  struct recorder *oldest = NULL;
  list_for_each (node, &baselines->recorders) {
    struct recorder *recorder = recorder_of(node);
    if (recorder->takes_space && recorder->used_ms < used_before_ms && is_idle(recorder) &&
        (!oldest || recorder->used_ms < oldest->used_ms))
      oldest = recorder;
  }
  return oldest;
}

size_t baselines_remove_idle(struct baselines *baselines, uint64_t used_before_ms, size_t limit) {
  size_t count = 0;
  mutex_lock(baselines->mutex);
  for (struct recorder *oldest;
       count < limit && (oldest = find_removable(baselines, used_before_ms)); count++) {
    oldest->takes_space = false;
    evict(oldest, baseline_remove);
  }
  mutex_unlock(baselines->mutex);
  return count;
}

void baselines_expire(struct baselines *baselines) {
  uint64_t now_ms = clock_wall_ms(), max_age_ms = baselines->max_age_ms;
  baselines_remove_idle(baselines, now_ms > max_age_ms ? now_ms - max_age_ms : 1, SIZE_MAX);
}

size_t baselines_limit_memory(struct recorder *own) {
  struct baselines *baselines = own->baselines;
  mutex_lock(baselines->mutex);
  for (;;) {
    struct recorder *oldest = NULL;
    size_t loaded = 0, nodes = 0;
    list_for_each (node, &baselines->recorders) {
      struct recorder *other = recorder_of(node);
      if (other == own || other->node_count == 0) continue;
      loaded++;
      nodes += other->node_count;
      if (is_idle(other) && (!oldest || other->used_ms < oldest->used_ms)) oldest = other;
    }
    if (!oldest || (loaded < MAX_LOADED && nodes + own->node_count <= MAX_IDLE_NODES)) {
      mutex_unlock(baselines->mutex);
      return size_min(TREE_MAX_NODES, MAX_ALL_NODES - size_min(nodes, MAX_ALL_NODES));
    }
    evict(oldest, baseline_unload);
  }
}
