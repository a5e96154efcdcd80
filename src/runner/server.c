#include "runner/server.h"

#include <stdio.h>
#include <stdlib.h>

#include "runner/os/descriptors.h"
#include "runner/os/stdio.h"

enum {
  READ_BYTES = 128 * 1024,
  TICK_MS = 1000,
  MAX_SILENT_TICKS = 60, /* ticks rather than time, which goes on while a sandbox is paused */
  EXIT_GRACE_MS = 2000,
};

static void end(struct server *server) {
  mutex_lock(server->lock);
  server->has_ended = true;
  condition_broadcast(server->changed);
  mutex_unlock(server->lock);
}

void server_send(struct server *server, struct buffer *frames) {
  mutex_lock(server->output_lock);
  bool sent = stdio_write(frames->data, frames->length);
  mutex_unlock(server->output_lock);
  buffer_truncate(frames, 0);
  if (!sent) end(server);
}

static bool on_frame(void *context, const struct frame *frame) {
  struct server *server = context;
  if (frame->id & WIRE_STREAM_BIT) {
    streams_receive(server->streams, frame);
    return true;
  }
  if (frame->type == FRAME_REQUEST) {
    served_call_start(server, frame);
    return true;
  }
  mutex_lock(server->lock);
  if (frame->type == FRAME_PING) {
    server->owes_pong = true;
    condition_signal(server->pinged);
  }
  list_for_each (node, &server->calls) {
    struct served_call *call = container_of(node, struct served_call, in_server);
    if (call->id == frame->id) served_call_receive(call, frame);
  }
  mutex_unlock(server->lock);
  return true;
}

static void read_frames(void *context) {
  static char bytes[READ_BYTES];
  struct server *server = context;
  struct frame_decoder decoder = {0};
  struct error error = {0};
  size_t length;
  while ((length = stdio_read(bytes, sizeof bytes)) > 0) {
    atomic_store(&server->has_heard, true);
    if (!frame_decode(&decoder, bytes, length, on_frame, server, &error)) break;
  }
  if (error.code) (void)fprintf(stderr, "received %s\n", error.message);
  frame_decoder_fini(&decoder);
  end(server);
}

static void send_heartbeats(void *context) {
  struct server *server = context;
  for (;;) {
    mutex_lock(server->lock);
    if (!server->owes_pong) condition_wait_for(server->pinged, server->lock, WIRE_HEARTBEAT_MS);
    struct frame frame = {.type = server->owes_pong ? FRAME_PONG : FRAME_PING};
    server->owes_pong = false;
    mutex_unlock(server->lock);
    struct buffer bytes = {0};
    frame_encode(&bytes, &frame);
    server_send(server, &bytes);
    buffer_fini(&bytes);
  }
}

static void send_stream_frames(void *server, struct buffer *frames) {
  server_send(server, frames);
}

static void serve_streams(void *context) {
  struct server *server = context;
  streams_run(server->streams);
  mutex_lock(server->lock);
  server->are_streams_closed = true;
  condition_broadcast(server->changed);
  mutex_unlock(server->lock);
}

static void wait_for_end(struct server *server) {
  for (int silent_ticks = 0; !server->has_ended && silent_ticks < MAX_SILENT_TICKS;) {
    if (condition_wait_for(server->changed, server->lock, TICK_MS)) continue;
    silent_ticks = atomic_exchange(&server->has_heard, false) ? 0 : silent_ticks + 1;
  }
  server->has_ended = true;
}

/* Gives commands time to die and half-written files time to go, but waits for no stuck disk.
 * Returns whether every call and stream has ended. */
static bool cancel_all(struct server *server) {
  streams_stop(server->streams);
  list_for_each (node, &server->calls) {
    served_call_cancel(container_of(node, struct served_call, in_server));
  }
  while (!list_is_empty(&server->calls) || !server->are_streams_closed) {
    if (!condition_wait_for(server->changed, server->lock, EXIT_GRACE_MS)) return false;
  }
  return true;
}

int server_main(const char *program) {
  static struct server server; /* its threads run until the process is gone */
  server.session.program = program;
  server.output_lock = mutex_new();
  server.lock = mutex_new();
  server.changed = condition_new();
  server.pinged = condition_new();
  list_init(&server.calls);
  descriptors_raise_limit();
  if (!stdio_claim() || !stdio_write(WIRE_MARKER, sizeof WIRE_MARKER - 1)) return EXIT_FAILURE;
  server.streams = streams_new(&server.session, send_stream_frames, &server);
  if (!server.streams) return EXIT_FAILURE;
  server.session.streams = server.streams;
  server.pool = pool_new();
  if (!thread_start(read_frames, &server) || !thread_start(send_heartbeats, &server) ||
      !thread_start(serve_streams, &server)) {
    (void)fputs("cannot start a thread: the process limit is reached\n", stderr);
    return EXIT_FAILURE;
  }

  mutex_lock(server.lock);
  wait_for_end(&server);
  if (cancel_all(&server)) session_fini(&server.session);
  mutex_unlock(server.lock);
  return EXIT_SUCCESS;
}
