/* A byte stream, mostly to a runner: a backend embeds and feeds it, and the link reads it. It owns
 * all that it needs (process, socket, session), so two transports to one target are independent. */
#pragma once

#include "core/buffer.h"
#include "core/error.h"

struct transport;

struct transport_type {
  /* Takes the contents of `bytes` and leaves it empty. A failure is reported by transport_end(),
   * but never from inside this call. */
  void (*write)(struct transport *, struct buffer *bytes);
  /* How many written bytes have not left yet. */
  size_t (*backlog)(const struct transport *);
  /* Ends the runner's input, lets go of everything without waiting for a remote peer, and frees the
   * transport when it can. Never called from inside transport_deliver() or transport_end(). */
  void (*close)(struct transport *);
};

struct transport_reader {
  void (*on_data)(struct transport_reader *, const char *bytes, size_t length);
  void (*on_end)(struct transport_reader *, const struct error *cause);
};

/* The backend sets `type` and leaves the rest zero. */
struct transport {
  const struct transport_type *type;

  /* Private. */
  struct transport_reader *reader;
  void (*on_drain)(struct transport_reader *);
  struct buffer early; /* what came before there was a reader */
  struct buffer stderr_tail;
  size_t stderr_bytes;
  struct error end;
  bool closed;
};

/* For the backend. All three are ignored after the end or the close. */
void transport_deliver(struct transport *, const char *bytes, size_t length);
/* Text from the runner's stderr, whose end is added to the cause when the transport ends. */
void transport_deliver_stderr(struct transport *, const char *bytes, size_t length);
/* No more will come. The backend keeps the transport allocated until its `close`. */
void transport_end(struct transport *, const struct error *cause);
/* The backlog may have shrunk. Only a backend whose transports carry SSH has to say so, and never
 * from inside `write`. */
void transport_drained(struct transport *);

/* For the owner. What has already come is delivered at once. With NULL, also from inside `on_data`,
 * what comes next is kept for the next reader. */
void transport_read(struct transport *, struct transport_reader *);
/* The reader also hears of each transport_drained(). */
void transport_watch_backlog(struct transport *, void (*on_drain)(struct transport_reader *));
/* Exactly once, also after the end. NULL is ignored. */
void transport_close(struct transport *);
