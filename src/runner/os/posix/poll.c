#include "runner/os/poll.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/memory.h"

void poll_handles(struct waited *waits, size_t count, uint64_t timeout_ms) {
  struct pollfd *polled = memory_alloc(count * sizeof *polled);
  for (size_t i = 0; i < count; i++) {
    polled[i].fd = (int)waits[i].handle;
    if (waits[i].events & WAIT_READ) polled[i].events |= POLLIN;
    if (waits[i].events & WAIT_WRITE) polled[i].events |= POLLOUT;
  }
  (void)poll(polled, (nfds_t)count, timeout_ms > INT_MAX ? -1 : (int)timeout_ms);
  for (size_t i = 0; i < count; i++) waits[i].is_ready = polled[i].revents != 0;
  free(polled);
}

bool waker_init(struct waker *waker) {
  int ends[2];
  if (pipe(ends) != 0) return false;
  for (size_t i = 0; i < COUNT_OF(ends); i++) {
    fcntl(ends[i], F_SETFD, FD_CLOEXEC);
    fcntl(ends[i], F_SETFL, O_NONBLOCK);
  }
  *waker = (struct waker){ends[0], ends[1]};
  return true;
}

void waker_set(struct waker *waker) {
  (void)!write((int)waker->writable, "", 1);
}

void waker_reset(struct waker *waker) {
  char bytes[256];
  (void)!read((int)waker->readable, bytes, sizeof bytes);
}
