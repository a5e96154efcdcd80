#include "runner/os/thread.h"

#include <stdlib.h>
#include <windows.h>

#include "core/memory.h"

enum { STACK_BYTES = 512 * 1024 };

struct mutex {
  SRWLOCK native;
};

struct condition {
  CONDITION_VARIABLE native;
};

struct entry {
  void (*run)(void *);
  void *context;
};

static DWORD finite_ms(uint64_t duration_ms) {
  return (DWORD)size_min(duration_ms, INFINITE - 1);
}

/* Zeroes are a lock or a condition that is ready for use. */
struct mutex *mutex_new(void) {
  return memory_alloc(sizeof(struct mutex));
}

void mutex_free(struct mutex *mutex) {
  free(mutex);
}

void mutex_lock(struct mutex *mutex) {
  AcquireSRWLockExclusive(&mutex->native);
}

void mutex_unlock(struct mutex *mutex) {
  ReleaseSRWLockExclusive(&mutex->native);
}

struct condition *condition_new(void) {
  return memory_alloc(sizeof(struct condition));
}

void condition_free(struct condition *condition) {
  free(condition);
}

void condition_wait(struct condition *condition, struct mutex *mutex) {
  SleepConditionVariableSRW(&condition->native, &mutex->native, INFINITE, 0);
}

bool condition_wait_for(struct condition *condition, struct mutex *mutex, uint64_t timeout_ms) {
  return SleepConditionVariableSRW(&condition->native, &mutex->native, finite_ms(timeout_ms), 0);
}

void condition_signal(struct condition *condition) {
  WakeConditionVariable(&condition->native);
}

void condition_broadcast(struct condition *condition) {
  WakeAllConditionVariable(&condition->native);
}

static DWORD WINAPI run_entry(void *entry) {
  struct entry own = *(struct entry *)entry;
  free(entry);
  own.run(own.context);
  return 0;
}

bool thread_start(void (*run)(void *), void *context) {
  struct entry *entry = memory_alloc(sizeof *entry);
  *entry = (struct entry){run, context};
  HANDLE thread =
      CreateThread(NULL, STACK_BYTES, run_entry, entry, STACK_SIZE_PARAM_IS_A_RESERVATION, NULL);
  if (thread)
    CloseHandle(thread);
  else
    free(entry);
  return thread != NULL;
}

void thread_sleep(uint64_t duration_ms) {
  Sleep(finite_ms(duration_ms));
}

unsigned thread_count_cores(void) {
  DWORD_PTR own = 0, all = 0;
  (void)GetProcessAffinityMask(GetCurrentProcess(), &own, &all);
  return own ? (unsigned)__builtin_popcountll(own) : 1;
}

uint64_t clock_now_ms(void) {
  return GetTickCount64();
}
