/* FSEvents and ReadDirectoryChangesW report late, and cannot say when they have caught up. */
#include "runner/baseline/os/watcher.h"

#include <stddef.h>

struct watcher *watcher_new(struct watcher_events events) {
  (void)events;
  return NULL;
}

void watcher_free(struct watcher *watcher) {
  (void)watcher;
}

int32_t watcher_add(struct watcher *watcher, handle folder, void *owner) {
  (void)watcher, (void)folder, (void)owner;
  return 0;
}

void watcher_remove(struct watcher *watcher, int32_t id) {
  (void)watcher, (void)id;
}

bool watcher_read(struct watcher *watcher) {
  (void)watcher;
  return false;
}
