/* All the streams of a link, and the loop that serves them. */
#pragma once

#include "runner/session.h"
#include "wire/frame.h"

struct streams;
struct stream_type;

/* Writes whole frames, and empties the buffer. It may block. */
typedef void streams_sender(void *context, struct buffer *frames);

/* NULL if the process may open no more handles. It lives until the process exits. */
struct streams *streams_new(struct session *, streams_sender *, void *context);
/* Serves them on this thread until streams_stop(), then closes them and returns. */
void streams_run(struct streams *);

/* These three are for other threads, and never wait for a stream. */
void streams_receive(struct streams *, const struct frame *);
/* One at a time. It is stepped like a stream, so that it can open others, but has no frames. */
void streams_add_listener(struct streams *, const struct stream_type *);
void streams_stop(struct streams *);
