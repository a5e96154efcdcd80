/* The system's reports of changes to the entries of folders. They may leave out writes through a
 * mapping that is still open, and those through another hard link. */
#pragma once

#include "workspace/os/folder.h"

struct watcher;

struct watcher_events {
  /* `name` is NULL for the folder itself. */
  void (*on_change)(void *owner, const char *name, bool is_name_changed);
  /* The folder is watched no longer. It may also come from inside watcher_add(). */
  void (*on_end)(void *owner);
};

/* NULL where the system has no such reports, or the runner has used its share of them. */
struct watcher *watcher_new(struct watcher_events);
/* Sends no events. NULL is harmless. */
void watcher_free(struct watcher *);

/* Returns the watch's id, or 0 if there can be none. */
int32_t watcher_add(struct watcher *, handle folder, void *owner);
void watcher_remove(struct watcher *, int32_t id);

/* Sends the events since the last call. Returns false if some changes went unreported. */
bool watcher_read(struct watcher *);
