#include "runner/pool.h"

#include "core/memory.h"
#include "runner/os/thread.h"

/* The spare threads stay, so that a full process table does not keep us from ending its cause. */
enum { SPARE_THREADS = 3, IDLE_LIFE_MS = 5000 };

struct pool {
  struct mutex *lock;
  struct condition *has_work;
  struct list queue;
  unsigned free_threads; /* idle ones, less the work that is queued for them */
};

/* NULL when the thread should end. */
static struct work *next_work(struct pool *pool) {
  while (list_is_empty(&pool->queue)) {
    if (pool->free_threads <= SPARE_THREADS) {
      condition_wait(pool->has_work, pool->lock);
    } else if (!condition_wait_for(pool->has_work, pool->lock, IDLE_LIFE_MS) &&
               list_is_empty(&pool->queue) && pool->free_threads > SPARE_THREADS) {
      pool->free_threads--;
      return NULL;
    }
  }
  return container_of(list_shift(&pool->queue), struct work, in_queue);
}

static void work_until_idle(void *context) {
  struct pool *pool = context;
  mutex_lock(pool->lock);
  for (struct work *work; (work = next_work(pool)); pool->free_threads++) {
    mutex_unlock(pool->lock);
    work->run(work);
    mutex_lock(pool->lock);
  }
  mutex_unlock(pool->lock);
}

static void add_thread(struct pool *pool) {
  if (thread_start(work_until_idle, pool)) pool->free_threads++;
}

struct pool *pool_new(void) {
  struct pool *pool = memory_alloc(sizeof *pool);
  pool->lock = mutex_new();
  pool->has_work = condition_new();
  list_init(&pool->queue);
  mutex_lock(pool->lock);
  for (int i = 0; i < SPARE_THREADS; i++) add_thread(pool);
  mutex_unlock(pool->lock);
  return pool;
}

bool pool_submit(struct pool *pool, struct work *work) {
  mutex_lock(pool->lock);
  if (pool->free_threads == 0) add_thread(pool);
  bool accepted = pool->free_threads > 0;
  if (accepted) {
    pool->free_threads--;
    list_append(&pool->queue, &work->in_queue);
  }
  mutex_unlock(pool->lock);
  if (accepted) condition_signal(pool->has_work);
  return accepted;
}
