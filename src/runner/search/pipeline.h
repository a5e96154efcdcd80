/* Spreads tasks over the machine's cores, and hands their output on in the order in which they were
 * made. Memory stays bounded however far the others could get ahead of a slow task. */
#pragma once

#include "core/buffer.h"

struct task {
  void *input;
  struct buffer output;
};

/* Any of the threads may call these, but only `work` and the two for workers run side by side.
 * To end early, `produce` gives NULL and `work` returns at once. */
struct stages {
  void *context;
  /* The next task's input, which `work` then owns, or NULL after the last. */
  void *(*produce)(void *context);
  /* What a helper thread works with. With NULL, that thread leaves the work to the others. */
  void *(*worker_new)(void *context);
  void (*worker_free)(void *worker);
  void (*work)(void *worker, struct task *);
  void (*consume)(void *context, const struct buffer *output);
};

/* Returns when all is consumed. The calling thread takes part, with `worker`. Once there is enough
 * to do, it asks how many helpers may join, and does without those that cannot be started. */
void pipeline_run(const struct stages *, void *worker, unsigned (*count_helpers)(void));

/* `work` calls this after it adds output. If there is much, it waits for the task's turn, and has
 * that part consumed. */
void task_limit_output(struct task *);
