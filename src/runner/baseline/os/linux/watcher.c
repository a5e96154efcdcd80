/* inotify queues an event before the call that caused it returns, so after a command nothing is
 * still to come. Its limits are the account's, and editors and build tools need them too. */
#include "runner/baseline/os/watcher.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <unistd.h>

#include "core/memory.h"
#include "runner/disk/disk.h"

enum {
  MAX_WATCHERS = 4,
  SHARE_OF_WATCHES = 4, /* a runner takes a quarter of the account's at most */
  MAX_WATCHES = 100 * 1000,
  READ_BYTES = 16 * 1024,
  NAME_EVENTS = IN_CREATE | IN_DELETE | IN_MOVED_FROM | IN_MOVED_TO,
  /* A write through a mapping is reported only by the close. */
  EVENTS = NAME_EVENTS | IN_MODIFY | IN_ATTRIB | IN_CLOSE_WRITE | IN_EXCL_UNLINK | IN_ONLYDIR,
};

struct watch {
  int32_t id;
  void *owner; /* NULL once it has ended */
};

struct watcher {
  int queue, mounts;
  struct watcher_events events;
  struct watch *watches; /* sorted by id */
  size_t count, capacity, live;
  size_t limit; /* on the runner's watches */
};

static atomic_size_t all_watchers, all_watches;

static size_t read_limit(void) {
  struct buffer text = {0};
  disk_read("/proc/sys/fs/inotify/max_user_watches", &text);
  size_t limit = strtoul(buffer_string(&text), NULL, 10) / SHARE_OF_WATCHES;
  buffer_fini(&text);
  return size_min(limit, MAX_WATCHES);
}

struct watcher *watcher_new(struct watcher_events events) {
  struct watcher *watcher = memory_alloc(sizeof *watcher);
  *watcher = (struct watcher){.queue = -1, .mounts = -1, .events = events};
  if (atomic_fetch_add(&all_watchers, 1) < MAX_WATCHERS) {
    watcher->queue = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    watcher->mounts = open("/proc/self/mounts", O_RDONLY | O_CLOEXEC);
    watcher->limit = read_limit();
  }
  if (watcher->queue >= 0 && watcher->mounts >= 0) return watcher;
  watcher_free(watcher);
  return NULL;
}

void watcher_free(struct watcher *watcher) {
  if (!watcher) return;
  if (watcher->queue >= 0) close(watcher->queue);
  if (watcher->mounts >= 0) close(watcher->mounts);
  atomic_fetch_sub(&all_watches, watcher->live);
  atomic_fetch_sub(&all_watchers, 1);
  free(watcher->watches);
  free(watcher);
}

static int compare_ids(const void *id, const void *watch) {
  int32_t a = *(const int32_t *)id, b = ((const struct watch *)watch)->id;
  return (a > b) - (a < b);
}

static struct watch *find(const struct watcher *watcher, int32_t id) {
  if (watcher->count == 0) return NULL;
  struct watch *watch = bsearch(&id, watcher->watches, watcher->count, sizeof *watch, compare_ids);
  return watch && watch->owner ? watch : NULL;
}

static void forget(struct watcher *watcher, struct watch *watch) {
  watch->owner = NULL;
  watcher->live--;
  atomic_fetch_sub(&all_watches, 1);
}

static void append(struct watcher *watcher, struct watch watch) {
  if (watcher->count == watcher->capacity) {
    size_t kept = 0;
    for (size_t i = 0; i < watcher->count; i++)
      if (watcher->watches[i].owner) watcher->watches[kept++] = watcher->watches[i];
    watcher->count = kept;
    watcher->capacity = 2 * kept + 16;
    watcher->watches = memory_resize(watcher->watches, watcher->capacity * sizeof watch);
  }
  watcher->watches[watcher->count++] = watch;
  watcher->live++;
  atomic_fetch_add(&all_watches, 1);
}

/* Others have taken the rest of the account's watches, so they get half of ours. */
static void give_back(struct watcher *watcher) {
  size_t kept = watcher->live / 2;
  for (size_t i = watcher->count; i-- > 0 && watcher->live > kept;) {
    void *owner = watcher->watches[i].owner;
    if (!owner) continue;
    watcher_remove(watcher, watcher->watches[i].id);
    watcher->events.on_end(owner);
  }
  watcher->limit = atomic_load(&all_watches);
}

int32_t watcher_add(struct watcher *watcher, handle folder, void *owner) {
  if (atomic_load(&all_watches) >= watcher->limit) return 0;
  char path[32];
  snprintf(path, sizeof path, "/proc/self/fd/%d", (int)folder);
  int32_t id = inotify_add_watch(watcher->queue, path, EVENTS);
  if (id < 0) {
    if (errno == ENOSPC) give_back(watcher);
    return 0;
  }
  struct watch *known = find(watcher, id);
  if (known) { /* the folder has moved, or is mounted twice */
    watcher->events.on_end(known->owner);
    known->owner = owner;
    return id;
  }
  if (watcher->count > 0 && id <= watcher->watches[watcher->count - 1].id) { /* ids wrapped */
    inotify_rm_watch(watcher->queue, id);
    return 0;
  }
  append(watcher, (struct watch){id, owner});
  return id;
}

void watcher_remove(struct watcher *watcher, int32_t id) {
  struct watch *watch = find(watcher, id);
  if (!watch) return;
  inotify_rm_watch(watcher->queue, id);
  forget(watcher, watch);
}

static void deliver(struct watcher *watcher, const struct inotify_event *event) {
  struct watch *watch = find(watcher, event->wd);
  if (!watch) return;
  if (event->mask & IN_IGNORED) {
    watcher->events.on_end(watch->owner);
    forget(watcher, watch);
  } else {
    watcher->events.on_change(watch->owner, event->len > 0 ? event->name : NULL,
                              event->mask & NAME_EVENTS);
  }
}

bool watcher_read(struct watcher *watcher) {
  /* A mount hides or uncovers entries with no event. */
  bool is_complete = poll(&(struct pollfd){.fd = watcher->mounts, .events = POLLPRI}, 1, 0) == 0;
  _Alignas(struct inotify_event) char bytes[READ_BYTES];
  /* A short read has emptied the queue. A job that goes on writing must not keep us here. */
  for (ssize_t length = READ_BYTES; length > READ_BYTES / 2;) {
    length = read(watcher->queue, bytes, sizeof bytes);
    if (length < 0 && errno != EAGAIN) return false;
    for (ssize_t offset = 0; offset < length;) {
      const struct inotify_event *event = (const void *)(bytes + offset);
      if (event->mask & IN_Q_OVERFLOW) is_complete = false;
      deliver(watcher, event);
      offset += (ssize_t)(sizeof *event + event->len);
    }
  }
  return is_complete;
}
