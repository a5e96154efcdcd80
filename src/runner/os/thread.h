#pragma once

#include <stdbool.h>
#include <stdint.h>

struct mutex;
struct mutex *mutex_new(void);
void mutex_free(struct mutex *);
void mutex_lock(struct mutex *);
void mutex_unlock(struct mutex *);

struct condition;
struct condition *condition_new(void);
void condition_free(struct condition *);
/* Either wait may end for no reason. The timed one returns false when its time has passed. */
void condition_wait(struct condition *, struct mutex *);
bool condition_wait_for(struct condition *, struct mutex *, uint64_t timeout_ms);
void condition_signal(struct condition *);
void condition_broadcast(struct condition *);

/* A detached thread with a 512 KiB stack. Fails at a process limit. */
bool thread_start(void (*run)(void *), void *context);
void thread_sleep(uint64_t duration_ms);
/* How many cores this process may run on: at least one. */
unsigned thread_count_cores(void);

/* Monotonic. */
uint64_t clock_now_ms(void);
