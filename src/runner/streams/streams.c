/* Each turn of the loop takes the frames that have come, steps the streams that are due, sends what
 * credit allows in one write, and polls. */
#include "runner/streams/streams.h"

#include <assert.h>
#include <stdlib.h>

#include "core/bytes.h"
#include "core/list.h"
#include "core/memory.h"
#include "runner/os/descriptors.h"
#include "runner/os/thread.h"
#include "runner/streams/stream.h"

static const uint64_t NEVER = UINT64_MAX;

/* A quarter of the rate that the addon allows, since opens pile up while its loop is busy. */
enum { OPEN_PERIOD_MS = 250, OPENS_IN_PERIOD = WIRE_MAX_RUNNER_OPENS / 16 };
enum { MAX_SERVED = WIRE_MAX_STREAMS + WIRE_MAX_RUNNER_STREAMS + 1 };

struct served_stream {
  struct stream stream;
  struct streams *streams;
  struct list in_streams;
  const struct stream_type *type; /* NULL unless it was opened */
  uint32_t id;                    /* 0 for the listener */
  cJSON *params;
  size_t credit, owed_credit;
  struct waited waits[STREAM_MAX_WAITS];
  size_t wait_count;
  uint64_t due_ms; /* of the next step; 0 is at once */
  bool is_over, end_sent;
};

struct streams {
  struct session *session;
  streams_sender *send;
  void *context;
  struct list all; /* whichever was active last comes last */
  size_t shared_credit, owed_shared_credit;
  struct buffer incoming, outgoing;
  struct waited waits[1 + MAX_SERVED * STREAM_MAX_WAITS];

  /* Of the streams that the runner opens. */
  uint32_t last_serial;
  size_t own_count, opens_in_period;
  uint64_t period_end_ms;

  /* Shared with other threads. */
  struct waker waker;
  struct mutex *lock;
  struct buffer inbox; /* whole frames, which the addon's credit bounds */
  const struct stream_type *new_listener;
  bool is_stopped;
};

static struct served_stream *served_of(struct list *node) {
  return container_of(node, struct served_stream, in_streams);
}

void stream_wait(struct stream *stream, handle handle, unsigned events) {
  struct served_stream *self = container_of(stream, struct served_stream, stream);
  if (handle == NO_HANDLE) return;
  size_t i = 0;
  while (i < self->wait_count && self->waits[i].handle != handle) i++;
  assert(i < STREAM_MAX_WAITS);
  if (i == self->wait_count) self->waits[self->wait_count++] = (struct waited){.handle = handle};
  self->waits[i].events |= events;
}

void stream_wait_ms(struct stream *stream, uint64_t delay_ms) {
  struct served_stream *self = container_of(stream, struct served_stream, stream);
  uint64_t now_ms = clock_now_ms();
  if (self->due_ms > now_ms && delay_ms < self->due_ms - now_ms) self->due_ms = now_ms + delay_ms;
}

static bool open_method(struct streams *streams, struct served_stream *self) {
  struct request *request = &self->stream.request;
  if (descriptors_are_scarce()) {
    return error_set(&request->error, FAIL_LIMIT,
                     "open a stream: the machine's limit on open files (ulimit -n) is reached");
  }
  const struct stream_type *type = session_find_stream(streams->session, request);
  if (!type) return false;
  self->stream.state = memory_alloc(type->state_bytes);
  if (!type->open(&self->stream)) return false;
  self->type = type;
  return true;
}

static struct served_stream *add(struct streams *streams, uint32_t id) {
  struct served_stream *self = memory_alloc(sizeof *self);
  self->streams = streams;
  self->id = id;
  self->credit = WIRE_STREAM_WINDOW;
  self->stream.request.reply = cJSON_CreateObject();
  list_append(&streams->all, &self->in_streams);
  return self;
}

static struct stream *add_own(struct streams *streams, uint32_t id,
                              const struct stream_type *type) {
  struct served_stream *self = add(streams, id);
  self->type = type;
  self->stream.state = memory_alloc(type->state_bytes);
  return &self->stream;
}

bool stream_may_open(struct stream *listener) {
  struct streams *streams = container_of(listener, struct served_stream, stream)->streams;
  uint64_t now_ms = clock_now_ms();
  if (now_ms >= streams->period_end_ms) {
    streams->period_end_ms = now_ms + OPEN_PERIOD_MS;
    streams->opens_in_period = 0;
  }
  return streams->own_count < WIRE_MAX_RUNNER_STREAMS && streams->opens_in_period < OPENS_IN_PERIOD;
}

struct stream *stream_open(struct stream *listener, const struct stream_type *type) {
  struct streams *streams = container_of(listener, struct served_stream, stream)->streams;
  streams->own_count++;
  streams->opens_in_period++;
  streams->last_serial = streams->last_serial % WIRE_MAX_SERIAL + 1;
  uint32_t id = WIRE_STREAM_BIT | WIRE_RUNNER_BIT | streams->last_serial;
  frame_encode(&streams->outgoing, &(struct frame){FRAME_OPEN, id, "{}", 2});
  return add_own(streams, id, type);
}

static void start(struct streams *streams, const struct frame *frame) {
  struct served_stream *self = add(streams, frame->id);
  self->stream.request.params = self->params = cJSON_ParseWithLength(frame->payload, frame->length);
  self->is_over = !open_method(streams, self);
}

static void finish(struct streams *streams, struct served_stream *self) {
  if (self->type) self->type->close(&self->stream);
  if (self->id & WIRE_RUNNER_BIT) streams->own_count--;
  if (self->id) request_encode_answer(&self->stream.request, self->id, &streams->outgoing);
  list_remove(&self->in_streams);
  buffer_fini(&self->stream.input);
  buffer_fini(&self->stream.output);
  cJSON_Delete(self->stream.request.reply);
  cJSON_Delete(self->params);
  free(self->stream.state);
  free(self);
}

static void make_latest(struct list *streams, struct served_stream *self) {
  list_remove(&self->in_streams);
  list_append(streams, &self->in_streams);
}

/* Sends credit once it is worth a frame. */
static void owe_credit(struct streams *streams, uint32_t id, size_t *owed, size_t bytes,
                       size_t window) {
  *owed += bytes;
  if (*owed < window / 4) return;
  frame_encode_credit(&streams->outgoing, id, (uint32_t)*owed);
  *owed = 0;
}

static void receive(struct streams *streams, struct served_stream *self,
                    const struct frame *frame) {
  if (frame->type == FRAME_CREDIT) {
    self->credit += bytes_get_u32(frame->payload);
  } else if (frame->type == FRAME_CANCEL) {
    error_set(&self->stream.request.error, FAIL_CANCELLED, "cancelled");
    finish(streams, self);
  } else {
    buffer_append(&self->stream.input, frame->payload, frame->length);
    self->stream.input_ended = frame->type == FRAME_END;
    self->due_ms = 0;
    make_latest(&streams->all, self);
  }
}

static bool on_frame(void *context, const struct frame *frame) {
  struct streams *streams = context;
  if (frame->type == FRAME_DATA) {
    owe_credit(streams, WIRE_ALL_STREAMS, &streams->owed_shared_credit, frame->length,
               WIRE_SHARED_INPUT_WINDOW);
  }
  if (frame->type == FRAME_OPEN) {
    start(streams, frame);
  } else if (frame->type == FRAME_CREDIT && frame->id == WIRE_ALL_STREAMS) {
    streams->shared_credit += bytes_get_u32(frame->payload);
  } else {
    struct list *node = streams->all.previous;
    while (node != &streams->all && served_of(node)->id != frame->id) node = node->previous;
    if (node != &streams->all) receive(streams, served_of(node), frame);
  }
  return true;
}

/* Returns false once the link has ended. */
static bool take_inbox(struct streams *streams) {
  mutex_lock(streams->lock);
  buffer_move(&streams->incoming, &streams->inbox);
  bool is_stopped = streams->is_stopped;
  const struct stream_type *listener = streams->new_listener;
  streams->new_listener = NULL;
  mutex_unlock(streams->lock);
  if (is_stopped) return false;
  if (listener) add_own(streams, 0, listener);
  struct frame_decoder decoder = {0};
  frame_decode(&decoder, streams->incoming.data, streams->incoming.length, on_frame, streams,
               &(struct error){0});
  buffer_truncate(&streams->incoming, 0);
  return true;
}

static void step(struct streams *streams, struct served_stream *self) {
  size_t unread = self->stream.input.length;
  self->wait_count = 0;
  self->due_ms = NEVER;
  self->is_over = !self->type->step(&self->stream);
  owe_credit(streams, self->id, &self->owed_credit, unread - self->stream.input.length,
             stream_input_window(self->id));
}

/* Sends at most one chunk, so that streams take turns. Returns whether it did. */
static bool send_output(struct streams *streams, struct served_stream *self) {
  struct buffer *output = &self->stream.output;
  size_t length = stream_chunk_length(output->length, self->credit, streams->shared_credit);
  if (length == 0) return false;
  frame_encode(&streams->outgoing, &(struct frame){FRAME_DATA, self->id, output->data, length});
  buffer_consume(output, length);
  self->credit -= length;
  streams->shared_credit -= length;
  if (output->length == 0) self->due_ms = 0;
  return true;
}

static void send_end(struct streams *streams, struct served_stream *self) {
  if (!self->stream.output_ended || self->stream.output.length > 0 || self->end_sent) return;
  self->end_sent = true;
  frame_encode(&streams->outgoing, &(struct frame){.type = FRAME_END, .id = self->id});
}

/* Returns whether any stream sent output, and so may have more to do at once. */
static bool serve(struct streams *streams) {
  struct list senders;
  list_init(&senders);
  uint64_t now_ms = clock_now_ms();
  list_for_each (node, &streams->all) {
    struct served_stream *self = served_of(node);
    if (!self->is_over && self->due_ms <= now_ms) step(streams, self);
    if (send_output(streams, self)) make_latest(&senders, self);
    send_end(streams, self);
    if (self->is_over && self->stream.output.length == 0) finish(streams, self);
  }
  bool has_sent = !list_is_empty(&senders);
  list_for_each (node, &senders) make_latest(&streams->all, served_of(node));
  return has_sent;
}

/* The most recently active streams come first, since Windows favours the first handles. */
static void poll_streams(struct streams *streams, uint64_t until_ms) {
  struct waited *waits = streams->waits, *next = waits;
  *next++ = (struct waited){.handle = streams->waker.readable, .events = WAIT_READ};
  for (struct list *node = streams->all.previous; node != &streams->all; node = node->previous) {
    struct served_stream *self = served_of(node);
    if (self->is_over) continue;
    assert(next + self->wait_count <= waits + COUNT_OF(streams->waits));
    for (size_t i = 0; i < self->wait_count; i++) *next++ = self->waits[i];
    if (self->due_ms < until_ms) until_ms = self->due_ms;
  }
  uint64_t now_ms = clock_now_ms();
  poll_handles(waits, (size_t)(next - waits), until_ms > now_ms ? until_ms - now_ms : 0);

  if (waits++->is_ready) waker_reset(&streams->waker);
  for (struct list *node = streams->all.previous; node != &streams->all; node = node->previous) {
    struct served_stream *self = served_of(node);
    for (size_t i = 0; !self->is_over && i < self->wait_count; i++) {
      if (waits++->is_ready) self->due_ms = 0;
    }
  }
}

void streams_run(struct streams *streams) {
  while (take_inbox(streams)) {
    bool has_more = serve(streams);
    if (streams->outgoing.length) streams->send(streams->context, &streams->outgoing);
    poll_streams(streams, has_more ? 0 : NEVER);
  }
  list_for_each (node, &streams->all) finish(streams, served_of(node));
}

struct streams *streams_new(struct session *session, streams_sender *send, void *context) {
  struct waker waker;
  if (!waker_init(&waker)) return NULL;
  struct streams *streams = memory_alloc(sizeof *streams);
  streams->session = session;
  streams->send = send;
  streams->context = context;
  streams->shared_credit = WIRE_SHARED_WINDOW;
  streams->waker = waker;
  streams->lock = mutex_new();
  list_init(&streams->all);
  return streams;
}

void streams_receive(struct streams *streams, const struct frame *frame) {
  mutex_lock(streams->lock);
  bool is_first = streams->inbox.length == 0;
  frame_encode(&streams->inbox, frame);
  mutex_unlock(streams->lock);
  if (is_first) waker_set(&streams->waker);
}

void streams_add_listener(struct streams *streams, const struct stream_type *type) {
  mutex_lock(streams->lock);
  streams->new_listener = type;
  mutex_unlock(streams->lock);
  waker_set(&streams->waker);
}

void streams_stop(struct streams *streams) {
  mutex_lock(streams->lock);
  streams->is_stopped = true;
  mutex_unlock(streams->lock);
  waker_set(&streams->waker);
}
