/* A file that a supervisor holds while its job runs. The system lets go of it when the supervisor
 * dies, however that happens, so it never vouches for another process with the same number. */
#pragma once

#include <stdint.h>

#include "core/error.h"
#include "workspace/os/folder.h"

struct lockfile;

/* Creates the file if need be, and waits for any other holder. The holder must not open the file in
 * any other way. Returns NULL with an error. */
struct lockfile *lockfile_take(const char *path, struct error *);
/* Lets a watch learn of the release at once. */
void lockfile_announce(struct lockfile *, const char *path);
bool lockfile_append(struct lockfile *, const char *text);
void lockfile_release(struct lockfile *);

bool lockfile_is_held(const char *path);
/* How many processes and threads the holder supervises. */
size_t lockfile_count_processes(const char *path);
/* Asks the holder to kill its job. */
void lockfile_stop_holder(const char *path);

struct lockfile_watch;

struct lockfile_watch *lockfile_watch_new(const char *path);
/* Never blocks, and is cheap until it is due. While the file is held, ask again when `*release`
 * is readable, unless it is NO_HANDLE, and in any case within `*within_ms`, which may be
 * UINT64_MAX. */
bool lockfile_watch_is_held(struct lockfile_watch *, handle *release, uint64_t *within_ms);
void lockfile_watch_free(struct lockfile_watch *);
