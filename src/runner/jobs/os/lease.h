/* A file that a supervisor holds while its job runs. The system lets go of it when the supervisor
 * dies, however that happens, so it never vouches for another process with the same number. */
#pragma once

#include <stdint.h>

#include "core/error.h"

struct lease;

/* Creates the file if need be, and waits for any other holder. The holder must not open the file in
 * any other way. Returns NULL with an error. */
struct lease *lease_take(const char *path, struct error *);
/* Lets lease_watch_wait() wake promptly at the release. */
void lease_announce(struct lease *, const char *path);
bool lease_append(struct lease *, const char *text);
void lease_release(struct lease *);

bool lease_is_held(const char *path);
/* How many processes and threads the holder supervises. */
size_t lease_count_processes(const char *path);
/* Asks the holder to kill its job. */
void lease_stop_holder(const char *path);

struct lease_watch;

/* Returns NULL with an error. */
struct lease_watch *lease_watch_new(const char *path, struct error *);
/* Returns after a release or an interrupt, and in any case within a second. */
void lease_watch_wait(struct lease_watch *);
/* Safe on any thread; it does not block. */
void lease_watch_interrupt(void *watch);
void lease_watch_free(struct lease_watch *);
