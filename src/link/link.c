#include "link/internal.h"

enum {
  MAX_NOISE_BYTES = 256 * 1024,
  MAX_BACKLOG_BYTES = 4 * WIRE_MAX_WINDOW,
};

bool link_reject(struct link *link, const char *what) {
  op_fail(&link->op, FAIL_BACKEND, "runner.misbehaved", "the runner sent %s", what);
  return false;
}

/* Returns how many of the bytes came before the end of the marker. */
static size_t skip_noise(struct link *link, const char *bytes, size_t length) {
  static const char marker[] = WIRE_MARKER;
  size_t used = 0;
  while (used < length && link->marker_matched < sizeof marker - 1) {
    char byte = bytes[used++];
    if (byte != marker[link->marker_matched]) link->marker_matched = 0;
    if (byte == marker[link->marker_matched]) link->marker_matched++;
  }
  link->noise_bytes += used;
  if (link->marker_matched == sizeof marker - 1) {
    link->greeted = true;
    heartbeat_start(link);
  } else if (link->noise_bytes > MAX_NOISE_BYTES) {
    link_reject(link, "much output but no greeting");
  }
  return used;
}

static bool on_frame(void *context, const struct frame *frame) {
  struct link *link = context;
  bool is_heartbeat = frame->type == FRAME_PING || frame->type == FRAME_PONG;
  return is_heartbeat ? heartbeat_receive(link, frame) : exchanges_receive(link, frame);
}

static void on_data(struct transport_reader *reader, const char *bytes, size_t length) {
  struct link *link = container_of(reader, struct link, reader);
  if (op_is_finished(&link->op)) return;
  link->silent_ticks = link->ticks_since_request = 0;
  size_t noise = link->greeted ? 0 : skip_noise(link, bytes, length);
  struct error error = {0};
  frame_decode(&link->decoder, bytes + noise, length - noise, on_frame, link, &error);
  if (error.code) link_reject(link, error.message);
  op_wake(&link->op);
}

static void on_end(struct transport_reader *reader, const struct error *cause) {
  op_cancel(&container_of(reader, struct link, reader)->op, cause);
}

static enum step link_step(struct op *op) {
  struct link *link = container_of(op, struct link, op);
  if (!link->greeted) return STEP_WAIT;
  exchanges_pump(link);
  heartbeat_step(link);
  if (op_is_finished(op)) return STEP_DONE;
  if (link->outgoing.length) link->transport->type->write(link->transport, &link->outgoing);
  buffer_fini(&link->outgoing);
  bool is_needed = !link->retired || lane_is_wanted(&link->calls) ||
                   !list_is_empty(&link->calls.queue) || lane_is_wanted(&link->runner_streams);
  return is_needed ? STEP_WAIT : STEP_DONE;
}

bool link_has_room(const struct link *link) {
  return link->outgoing.length + link->transport->type->backlog(link->transport) <
         MAX_BACKLOG_BYTES;
}

static void link_abort(struct op *op) {
  struct link *link = container_of(op, struct link, op);
  struct error cause = {0};
  if (link->closed_on_purpose || op->error.code == FAIL_CANCELLED) cause = op->error;
  error_set_reason(&cause, FAIL_OUTCOME_UNKNOWN, "link.lost",
                   "the connection was lost during the call, which may or may not have taken "
                   "effect: %s",
                   op->error.message);
  exchanges_end(link, &cause);
  transport_close(link->transport);
  frame_decoder_fini(&link->decoder);
  buffer_fini(&link->outgoing);
}

struct link *link_new(struct driver *driver, struct transport *transport, void (*on_stall)(void *),
                      void *owner) {
  static const struct op_type type = {.name = "link", .step = link_step, .abort = link_abort};
  struct link *link = OP_NEW(driver, &type, struct link);
  link->transport = transport;
  link->reader = (struct transport_reader){on_data, on_end};
  link->on_stall = on_stall;
  link->owner = owner;
  lane_init(&link->calls);
  lane_init(&link->streams);
  lane_init(&link->runner_streams);
  list_init(&link->ready);
  transport_read(transport, &link->reader);
  return link;
}

struct op *link_op(struct link *link) {
  return &link->op;
}

void link_accept_streams(struct link *link, struct call *(*on_open)(void *)) {
  link->on_open = on_open;
}

void link_send(struct link *link, struct call *call) {
  call->link = link;
  list_append(call->is_stream ? &link->streams.queue : &link->calls.queue, &call->in_queue);
  op_wake(&link->op);
}

void link_close(struct link *link, const struct error *cause) {
  if (op_is_finished(&link->op)) return;
  link->closed_on_purpose = true;
  op_cancel(&link->op, cause);
}

void link_retire(struct link *link) {
  static const struct error edited = {FAIL_UNREACHABLE, "link.retired",
                                      "the stream ended because the machine's settings changed"};
  link->retired = true;
  lane_cancel(&link->streams, &edited);
  op_wake(&link->op);
}
