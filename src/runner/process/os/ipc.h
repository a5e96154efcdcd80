/* The byte stream between a runner and one of its supervisors. */
#pragma once

#include "core/buffer.h"
#include "core/error.h"
#include "workspace/os/folder.h"

struct ipc;

enum ipc_event {
  IPC_DATA,
  IPC_QUIET, /* nothing came for a moment, or a signal did */
  IPC_CLOSED,
  IPC_UNREAD, /* closed, and the other end never read what was last written */
};

enum { NO_DESCRIPTOR = -1, MAX_DESCRIPTORS = 2 };

/* Those that travel with a message. All zeroes is none. */
struct descriptors {
  size_t count;
  int items[MAX_DESCRIPTORS];
};

/* A supervisor or a shell could not be started for want of room, so nothing has run. */
#define REASON_PROCESS_LIMIT "command.process-limit"

/* The runner's end. Starts `program supervise`; returns NULL with an error. */
struct ipc *ipc_to_new_supervisor(const char *program, struct error *);
/* The supervisor's end. It also cuts the process loose from all else that it inherited. */
struct ipc *ipc_to_runner(void);

/* The other end gets copies of the descriptors. */
bool ipc_write(struct ipc *, const struct buffer *bytes, const struct descriptors *);
/* Appends what has come, and stores the descriptors if there are any. */
enum ipc_event ipc_read(struct ipc *, struct buffer *bytes, struct descriptors *);
/* Tells the supervisor to kill its command and exit. Safe on any thread; it does not block. */
void ipc_hang_up(struct ipc *);

/* Each of these frees the connection. The first leaves the other end to itself, the second waits
 * for the supervisor to exit, and the third kills it and all that it started. */
void ipc_close(struct ipc *);
void ipc_dismiss(struct ipc *);
void ipc_abandon(struct ipc *);

void descriptors_close(struct descriptors *);

/* A job outlives the runner that started it, so its supervisor also listens in the job's folder.
 * A read from such a connection never waits. Nor does a write of up to IPC_SURE_BYTES, if the other
 * end has read the last one. End them with ipc_close(). */
enum { IPC_SURE_BYTES = 6 * 1024 };
struct ipc_listener;

/* NULL where the folder's file system has no sockets. */
struct ipc_listener *ipc_listen(const char *folder);
void ipc_listener_close(struct ipc_listener *);
/* For when its handle is ready. NULL if nobody has connected after all. */
struct ipc *ipc_accept(struct ipc_listener *);
/* How many accepted connections a supervisor can wait on. */
size_t ipc_max_accepted(void);
/* NULL if nobody listens, or the listener is busy. Safe on any thread. */
struct ipc *ipc_connect(const char *folder);

/* What to wait on before the next ipc_accept() or ipc_read(). */
handle ipc_listener_handle(struct ipc_listener *);
handle ipc_handle(struct ipc *);
