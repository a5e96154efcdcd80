/* The byte stream between a runner and one of its supervisors. */
#pragma once

#include "core/buffer.h"
#include "core/error.h"

struct channel;

enum channel_event {
  CHANNEL_DATA,
  CHANNEL_QUIET, /* nothing came for a moment, or a signal did */
  CHANNEL_CLOSED,
  CHANNEL_UNREAD, /* closed, and the other end never read what was last written */
};

enum { NO_ATTACHMENT = -1 };

/* A supervisor or a shell could not be started for want of room, so nothing has run. */
#define REASON_PROCESS_LIMIT "command.process-limit"

/* The runner's end. Starts `program supervise`; returns NULL with an error. */
struct channel *channel_to_new_supervisor(const char *program, struct error *);
/* The supervisor's end. It also cuts the process loose from all else that it inherited. */
struct channel *channel_to_runner(void);

/* The other end gets a copy of the attached descriptor. */
bool channel_write(struct channel *, const struct buffer *bytes, int attachment);
/* Appends what has come, and stores an attachment if there is one. */
enum channel_event channel_read(struct channel *, struct buffer *bytes, int *attachment);
/* Tells the supervisor to kill its command and exit. Safe on any thread; it does not block. */
void channel_hang_up(struct channel *);

/* Each of these frees the channel. The first leaves the other end to itself, the second waits for
 * the supervisor to exit, and the third kills it and all that it started. */
void channel_close(struct channel *);
void channel_dismiss(struct channel *);
void channel_abandon(struct channel *);

void attachment_close(int attachment);
