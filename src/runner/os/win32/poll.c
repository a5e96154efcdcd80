/* One wait takes at most 64 handles. The thread sleeps on the first 64, and looks at the rest
 * between short sleeps. The system's pool could wait on them all, but with more threads. */
#include "runner/os/poll.h"

#include <windows.h>

#include "core/attributes.h"
#include "runner/os/thread.h"

enum { SWEEP_MS = 10 };

/* Marks the first ready one of at most 64. Returns how many have been looked at. */
static size_t mark_first_ready(struct waited *waits, size_t count, DWORD timeout_ms) {
  HANDLE handles[MAXIMUM_WAIT_OBJECTS];
  count = size_min(count, COUNT_OF(handles));
  for (size_t i = 0; i < count; i++) handles[i] = (HANDLE)waits[i].handle;
  DWORD index = WaitForMultipleObjects((DWORD)count, handles, FALSE, timeout_ms) - WAIT_OBJECT_0;
  if (index >= count) return count;
  waits[index].is_ready = true;
  return index + 1;
}

void poll_handles(struct waited *waits, size_t count, uint64_t timeout_ms) {
  for (size_t i = 0; i < count; i++) waits[i].is_ready = false;
  if (count == 0) {
    thread_sleep(timeout_ms);
    return;
  }
  uint64_t longest_ms = count > MAXIMUM_WAIT_OBJECTS ? SWEEP_MS : INFINITE;
  DWORD sleep_ms = (DWORD)(timeout_ms < longest_ms ? timeout_ms : longest_ms);
  for (size_t done = 0; done < count; sleep_ms = 0) {
    done += mark_first_ready(waits + done, count - done, sleep_ms);
  }
}

bool waker_init(struct waker *waker) {
  HANDLE event = CreateEventW(NULL, TRUE, FALSE, NULL);
  *waker = (struct waker){(handle)event, (handle)event};
  return event != NULL;
}

void waker_set(struct waker *waker) {
  SetEvent((HANDLE)waker->writable);
}

void waker_reset(struct waker *waker) {
  ResetEvent((HANDLE)waker->readable);
}
