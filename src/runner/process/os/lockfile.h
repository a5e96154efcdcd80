/* A file that a supervisor holds while its job runs. The system lets go of it when the supervisor
 * dies, however that happens, so it never vouches for another process with the same number. */
#pragma once

#include <stdint.h>

#include "core/error.h"

struct lockfile;

/* Creates the file if need be, and waits for any other holder. The holder must not open the file in
 * any other way. Returns NULL with an error. */
struct lockfile *lockfile_take(const char *path, struct error *);
/* Lets lockfile_watch_wait() wake promptly at the release. */
void lockfile_announce(struct lockfile *, const char *path);
bool lockfile_append(struct lockfile *, const char *text);
void lockfile_release(struct lockfile *);

bool lockfile_is_held(const char *path);
/* How many processes and threads the holder supervises. */
size_t lockfile_count_processes(const char *path);
/* Asks the holder to kill its job. */
void lockfile_stop_holder(const char *path);

struct lockfile_watch;

/* Returns NULL with an error. */
struct lockfile_watch *lockfile_watch_new(const char *path, struct error *);
/* Returns after a release or an interrupt, and in any case within a second. */
void lockfile_watch_wait(struct lockfile_watch *);
/* Safe on any thread; it does not block. */
void lockfile_watch_interrupt(void *watch);
void lockfile_watch_free(struct lockfile_watch *);
