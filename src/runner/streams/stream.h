/* One stream, as its method sees it. One thread steps them all, so a method needs no lock and must
 * not block. */
#pragma once

#include "runner/os/poll.h"
#include "runner/request.h"

struct stream {
  struct request request; /* only its fields: the functions of request.h are for calls */
  void *state;            /* the method's own, zeroed at first; it never moves */

  struct buffer input; /* what the method takes out of it, the addon may send again */
  bool input_ended;
  struct buffer output; /* append only while it is empty, which is what bounds it */
  bool output_ended;    /* on a stream that the runner opened: no more will follow */
};

struct stream_type {
  size_t state_bytes;
  /* Returns false with the request's error. */
  bool (*open)(struct stream *);
  /* Runs after `open`, on new input, when `output` has been emptied, when what it waits for is
   * ready, and perhaps for no reason. Returns false when the stream is over: the rest of the output
   * is sent, and then the request's error or its reply. */
  bool (*step)(struct stream *);
  /* Runs once if `open` succeeded, however the stream ended. */
  void (*close)(struct stream *);
};

/* Whether the addon's limits leave room for one more stream of the runner's own just now. */
bool stream_may_open(struct stream *listener);
/* Opens one, if they do. The type's `open` is not called: the caller fills in the state. */
struct stream *stream_open(struct stream *listener, const struct stream_type *);

enum { STREAM_MAX_WAITS = 4 };

/* Each step says anew what the next one waits for. NO_HANDLE is ignored, and two streams never
 * share a handle. While `output` is not empty, do not wait for more of it. */
void stream_wait(struct stream *, handle, unsigned events);
/* The shortest time counts. */
void stream_wait_ms(struct stream *, uint64_t delay_ms);
