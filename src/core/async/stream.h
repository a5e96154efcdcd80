/* The byte stream to a runner: a backend embeds and feeds it, and the link reads it. It owns all
 * that it needs (process, socket, session), so two streams to one target are independent. */
#pragma once

#include "core/buffer.h"
#include "core/error.h"

struct stream;

struct stream_type {
  /* Takes the contents of `bytes` and leaves it empty. A failure is reported by stream_end(), but
   * never from inside this call. */
  void (*write)(struct stream *, struct buffer *bytes);
  /* How many written bytes have not left yet. */
  size_t (*backlog)(const struct stream *);
  /* Ends the runner's input, lets go of everything without waiting for a remote peer, and frees the
   * stream when it can. Never called from inside stream_deliver() or stream_end(). */
  void (*close)(struct stream *);
};

struct stream_reader {
  void (*on_data)(struct stream_reader *, const char *bytes, size_t length);
  void (*on_end)(struct stream_reader *, const struct error *cause);
};

/* The backend sets `type` and leaves the rest zero. */
struct stream {
  const struct stream_type *type;

  /* Private. */
  struct stream_reader *reader;
  struct buffer early; /* what came before there was a reader */
  struct buffer noise; /* the end of the runner's stderr */
  size_t noise_bytes;
  struct error end;
  bool closed;
};

/* For the backend. All three are ignored after the end or the close. */
void stream_deliver(struct stream *, const char *bytes, size_t length);
/* Text from the runner's stderr, whose end is added to the cause when the stream ends. */
void stream_deliver_stderr(struct stream *, const char *bytes, size_t length);
/* No more will come. The backend keeps the stream allocated until its `close`. */
void stream_end(struct stream *, const struct error *cause);

/* For the owner. What has already come is delivered at once. With NULL, also from inside `on_data`,
 * what comes next is kept for the next reader. */
void stream_read(struct stream *, struct stream_reader *);
/* Exactly once, also after the end. NULL is ignored. */
void stream_close(struct stream *);
