/* No thread has a role of its own. Each does whatever is most urgent, so that none idles while
 * another is busy with a large file.
 *
 *   consumed <= taken <= produced       tasks are numbered, and live in a ring
 */
#include "runner/search/pipeline.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "core/memory.h"
#include "runner/os/thread.h"

enum {
  RING_TASKS = 512,
  MAX_WAITING_TASKS = 16, /* each may hold a folder open */
  TASKS_BEFORE_HELP = 4,
  MAX_TASK_OUTPUT_BYTES = 64 * 1024,
  MAX_HELD_OUTPUT_BYTES = 1024 * 1024,
};

struct slot {
  struct task task;
  struct pipeline *pipeline;
  bool is_done;
};

struct pipeline {
  const struct stages *stages;
  unsigned (*count_helpers)(void);
  struct mutex *lock; /* for all below */
  struct condition *changed;
  size_t consumed, taken, produced;
  size_t held_bytes; /* the output of tasks that are done and wait for their turn */
  bool is_producing, is_consuming, has_ended;
  unsigned helpers;
  struct slot ring[RING_TASKS];
};

/* In all pipelines together, so that many searches at once take no more cores than one. */
static atomic_uint all_helpers;

static struct slot *slot_of(struct pipeline *pipeline, size_t number) {
  return &pipeline->ring[number % RING_TASKS];
}

static void start_helpers(struct pipeline *);

/* Each of these is called with the lock, lets go of it while it acts, and says if it did. */

static bool try_to_consume(struct pipeline *pipeline) {
  struct slot *slot = slot_of(pipeline, pipeline->consumed);
  if (pipeline->is_consuming || !slot->is_done) return false;
  size_t length = slot->task.output.length;
  if (length > 0) {
    pipeline->is_consuming = true;
    mutex_unlock(pipeline->lock);
    pipeline->stages->consume(pipeline->stages->context, &slot->task.output);
    buffer_fini(&slot->task.output);
    mutex_lock(pipeline->lock);
    pipeline->is_consuming = false;
  }
  buffer_fini(&slot->task.output);
  slot->is_done = false;
  pipeline->held_bytes -= length;
  pipeline->consumed++;
  return true;
}

static bool try_to_produce(struct pipeline *pipeline) {
  if (pipeline->is_producing || pipeline->has_ended ||
      pipeline->produced - pipeline->taken == MAX_WAITING_TASKS ||
      pipeline->produced - pipeline->consumed == RING_TASKS)
    return false;
  pipeline->is_producing = true;
  mutex_unlock(pipeline->lock);
  void *input = pipeline->stages->produce(pipeline->stages->context);
  mutex_lock(pipeline->lock);
  pipeline->is_producing = false;
  pipeline->has_ended = !input;
  if (!input) return true;
  *slot_of(pipeline, pipeline->produced++) =
      (struct slot){.task.input = input, .pipeline = pipeline};
  if (pipeline->produced == TASKS_BEFORE_HELP) start_helpers(pipeline);
  return true;
}

static bool try_to_work(struct pipeline *pipeline, void *worker) {
  if (pipeline->taken == pipeline->produced || pipeline->held_bytes > MAX_HELD_OUTPUT_BYTES)
    return false;
  struct slot *slot = slot_of(pipeline, pipeline->taken++);
  mutex_unlock(pipeline->lock);
  pipeline->stages->work(worker, &slot->task);
  mutex_lock(pipeline->lock);
  slot->is_done = true;
  pipeline->held_bytes += slot->task.output.length;
  return true;
}

static void take_part(struct pipeline *pipeline, void *worker) {
  mutex_lock(pipeline->lock);
  while (!pipeline->has_ended || pipeline->consumed < pipeline->produced) {
    if (try_to_consume(pipeline) || try_to_produce(pipeline) || try_to_work(pipeline, worker))
      condition_broadcast(pipeline->changed);
    else
      condition_wait(pipeline->changed, pipeline->lock);
  }
  mutex_unlock(pipeline->lock);
}

static void help(void *context) {
  struct pipeline *pipeline = context;
  void *worker = pipeline->stages->worker_new(pipeline->stages->context);
  if (worker) {
    take_part(pipeline, worker);
    pipeline->stages->worker_free(worker);
  }
  atomic_fetch_sub(&all_helpers, 1);
  mutex_lock(pipeline->lock);
  pipeline->helpers--;
  condition_broadcast(pipeline->changed);
  mutex_unlock(pipeline->lock);
}

static void start_helpers(struct pipeline *pipeline) {
  unsigned allowed = pipeline->count_helpers();
  while (atomic_fetch_add(&all_helpers, 1) < allowed && thread_start(help, pipeline))
    pipeline->helpers++;
  atomic_fetch_sub(&all_helpers, 1);
}

void pipeline_run(const struct stages *stages, void *worker, unsigned (*count_helpers)(void)) {
  struct pipeline *pipeline = memory_alloc(sizeof *pipeline);
  pipeline->stages = stages;
  pipeline->count_helpers = count_helpers;
  pipeline->lock = mutex_new();
  pipeline->changed = condition_new();
  take_part(pipeline, worker);

  mutex_lock(pipeline->lock);
  while (pipeline->helpers > 0) condition_wait(pipeline->changed, pipeline->lock);
  mutex_unlock(pipeline->lock);
  condition_free(pipeline->changed);
  mutex_free(pipeline->lock);
  free(pipeline);
}

void task_limit_output(struct task *task) {
  if (task->output.length < MAX_TASK_OUTPUT_BYTES) return;
  struct slot *slot = container_of(task, struct slot, task);
  struct pipeline *pipeline = slot->pipeline;
  mutex_lock(pipeline->lock);
  while (slot_of(pipeline, pipeline->consumed) != slot)
    condition_wait(pipeline->changed, pipeline->lock);
  mutex_unlock(pipeline->lock);
  /* Nobody else consumes until this task is done. */
  pipeline->stages->consume(pipeline->stages->context, &task->output);
  buffer_truncate(&task->output, 0);
}
