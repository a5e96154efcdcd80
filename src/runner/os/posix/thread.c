#include "runner/os/thread.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "core/memory.h"

enum { STACK_BYTES = 512 * 1024, NS_PER_MS = 1000 * 1000, NS_PER_S = 1000 * NS_PER_MS };

struct mutex {
  pthread_mutex_t native;
};

struct condition {
  pthread_cond_t native;
};

struct start {
  void (*run)(void *);
  void *context;
};

struct mutex *mutex_new(void) {
  struct mutex *mutex = memory_alloc(sizeof *mutex);
  pthread_mutex_init(&mutex->native, NULL);
  return mutex;
}

void mutex_free(struct mutex *mutex) {
  pthread_mutex_destroy(&mutex->native);
  free(mutex);
}

void mutex_lock(struct mutex *mutex) {
  pthread_mutex_lock(&mutex->native);
}

void mutex_unlock(struct mutex *mutex) {
  pthread_mutex_unlock(&mutex->native);
}

struct condition *condition_new(void) {
  struct condition *condition = memory_alloc(sizeof *condition);
  pthread_cond_init(&condition->native, NULL);
  return condition;
}

void condition_free(struct condition *condition) {
  pthread_cond_destroy(&condition->native);
  free(condition);
}

void condition_wait(struct condition *condition, struct mutex *mutex) {
  pthread_cond_wait(&condition->native, &mutex->native);
}

static struct timespec add_ms(struct timespec time, uint64_t duration_ms) {
  long nanoseconds = time.tv_nsec + (long)(duration_ms % 1000) * NS_PER_MS;
  time.tv_sec += (time_t)(duration_ms / 1000) + nanoseconds / NS_PER_S;
  time.tv_nsec = nanoseconds % NS_PER_S;
  return time;
}

/* By the wall clock, which is the only one that macOS offers here. */
bool condition_wait_for(struct condition *condition, struct mutex *mutex, uint64_t timeout_ms) {
  struct timespec now;
  clock_gettime(CLOCK_REALTIME, &now);
  struct timespec until = add_ms(now, timeout_ms);
  return pthread_cond_timedwait(&condition->native, &mutex->native, &until) != ETIMEDOUT;
}

void condition_signal(struct condition *condition) {
  pthread_cond_signal(&condition->native);
}

void condition_broadcast(struct condition *condition) {
  pthread_cond_broadcast(&condition->native);
}

static void *thread_main(void *argument) {
  struct start start = *(struct start *)argument;
  free(argument);
  start.run(start.context);
  return NULL;
}

bool thread_start(void (*run)(void *), void *context) {
  struct start *start = memory_alloc(sizeof *start);
  *start = (struct start){run, context};
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, STACK_BYTES);
  pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
  pthread_t thread;
  bool started = pthread_create(&thread, &attributes, thread_main, start) == 0;
  pthread_attr_destroy(&attributes);
  if (!started) free(start);
  return started;
}

void thread_sleep(uint64_t duration_ms) {
  struct timespec left = add_ms((struct timespec){0}, duration_ms);
  while (nanosleep(&left, &left) != 0 && errno == EINTR) {
  }
}

/* musl counts those of the affinity mask. */
unsigned thread_count_cores(void) {
  long count = sysconf(_SC_NPROCESSORS_ONLN);
  return count > 1 ? (unsigned)count : 1;
}

uint64_t clock_now_ms(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / NS_PER_MS;
}
