/* `runner serve`. Four threads of its own never wait for a call: one reads frames, one sends the
 * heartbeat, one serves the streams, and the first watches for the link's end. When its input
 * ends, or stays silent for a minute, it cancels its calls and streams and exits. */
#pragma once

#include <stdatomic.h>

#include "runner/os/thread.h"
#include "runner/pool.h"
#include "runner/request.h"
#include "runner/streams/streams.h"

struct server {
  struct session session;
  struct pool *pool;
  struct streams *streams;
  struct mutex *output_lock;

  struct mutex *lock; /* guards the rest, and what the reader shares with each call */
  struct condition *changed, *pinged;
  struct list calls;
  bool owes_pong, has_ended, are_streams_closed;
  atomic_bool has_heard;
};

struct served_call {
  struct request request;
  struct work work;
  struct server *server;
  uint32_t id;
  cJSON *params;
  struct buffer output; /* gathered, and not yet framed */
  struct buffer frames; /* reused, since musl maps and unmaps each large allocation */
  size_t owed_credit;

  /* Shared with the reader. */
  struct list in_server;
  struct condition *changed;
  struct buffer input;
  bool input_ended;
  size_t output_credit;
  atomic_bool cancelled;
  void (*on_cancel)(void *);
  void *cancel_context;
};

int server_main(const char *program);
/* Writes whole frames, and empties the buffer but keeps its storage. */
void server_send(struct server *, struct buffer *frames);

/* Takes a REQUEST frame, and runs its method on a thread of the pool. */
void served_call_start(struct server *, const struct frame *);
/* These two need the server's lock. */
void served_call_receive(struct served_call *, const struct frame *);
void served_call_cancel(struct served_call *);
