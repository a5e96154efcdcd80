/* The real link, between callers and a runner that may send anything. The input is a list of moves.
 * The link must keep the protocol itself, give each call its own output within the window, send no
 * request twice, and end every call. */
#include "link/link.h"

#include "core/bytes.h"
#include "fuzz/support/fuzz.h"
#include "fuzz/support/loop.h"
#include "fuzz/support/peer.h"
#include "wire/frame.h"

enum { MAX_CALLS = WIRE_MAX_CALLS + 16, MAX_FED_BYTES = 2 * WIRE_MAX_WINDOW, SILENCE_MS = 30000 };

struct caller {
  struct op op;
  struct call call;
  struct record *record;
};

/* One call, as its caller and as the runner have seen it. */
struct record {
  struct caller *caller; /* NULL once it has ended */
  size_t fed, taken;
  bool was_cancelled;

  uint32_t id; /* 0 until its request is written */
  size_t received, credited, sent;
  bool has_input_ended, is_answered;
};

static struct {
  struct driver *driver;
  struct peer peer;
  struct link *link; /* NULL once it has ended */
  struct frame_decoder from_addon, from_runner;
  struct record records[MAX_CALLS];
  size_t count, fed, unanswered;
  bool has_greeted, is_garbled;
} run;

static const char filler[WIRE_MAX_JSON + 1];

static struct record *record_with_id(uint32_t id) {
  for (size_t i = 0; id && i < run.count; i++) {
    if (run.records[i].id == id) return &run.records[i];
  }
  return NULL;
}

static bool check_addon_frame(void *context, const struct frame *frame) {
  (void)context;
  struct record *record = record_with_id(frame->id);
  if (frame->type == FRAME_PING) return true;
  if (frame->type == FRAME_REQUEST) {
    struct record *own = &run.records[(uint8_t)frame->payload[0] - 1];
    REQUIRE(frame->id && !record && !own->id && !own->was_cancelled);
    REQUIRE(++run.unanswered <= WIRE_MAX_CALLS);
    own->id = frame->id;
    return true;
  }
  REQUIRE(record);
  if (frame->type == FRAME_CANCEL || frame->type == FRAME_CREDIT) return true;
  REQUIRE((frame->type == FRAME_DATA || frame->type == FRAME_END) && !record->has_input_ended);
  record->has_input_ended = frame->type == FRAME_END;
  record->received += frame->length;
  REQUIRE(record->has_input_ended ? record->received == record->fed
                                  : record->received <= record->fed);
  REQUIRE(record->received <= record->credited + WIRE_MAX_WINDOW);
  return true;
}

static void on_written(struct peer *peer, const char *bytes, size_t length) {
  (void)peer;
  struct error error = {0};
  REQUIRE(run.has_greeted);
  REQUIRE(frame_decode(&run.from_addon, bytes, length, check_addon_frame, NULL, &error));
}

static bool note_runner_frame(void *context, const struct frame *frame) {
  (void)context;
  struct record *record = record_with_id(frame->id);
  if (!record || record->is_answered) return true;
  if (frame->type == FRAME_DATA) record->sent += frame->length;
  if (frame->type == FRAME_CREDIT) record->credited += bytes_get_u32(frame->payload);
  record->is_answered = frame->type == FRAME_REPLY || frame->type == FRAME_FAILURE;
  run.unanswered -= record->is_answered;
  return true;
}

static void send_bytes(const char *bytes, size_t length) {
  struct error error = {0};
  if (!run.has_greeted && memchr(bytes, '\n', length)) return; /* noise is never the marker */
  if (run.has_greeted && !run.is_garbled) {
    run.is_garbled =
        !frame_decode(&run.from_runner, bytes, length, note_runner_frame, NULL, &error);
  }
  transport_deliver(&run.peer.transport, bytes, length);
}

static enum step caller_step(struct op *op) {
  struct caller *self = container_of(op, struct caller, op);
  struct call *call = &self->call;
  self->record->taken += call->output.length;
  buffer_truncate(&call->output, 0);
  REQUIRE(self->record->taken <= self->record->sent && call->unconsumed <= WIRE_MAX_WINDOW);
  return call->link ? STEP_WAIT : STEP_DONE;
}

static void caller_abort(struct op *op) {
  call_abandon(&container_of(op, struct caller, op)->call);
}

static void caller_release(struct op *op) {
  struct caller *self = container_of(op, struct caller, op);
  struct record *record = self->record;
  enum error_code code = op->error.code;
  if (self->call.answered) {
    REQUIRE(record->is_answered && (code || record->taken == record->sent));
  } else if (code) {
    REQUIRE(code == FAIL_OUTCOME_UNKNOWN || code == FAIL_CANCELLED);
  } else {
    REQUIRE(!record->id); /* it was handed back, to be sent on another link */
  }
  call_fini(&self->call);
  record->caller = NULL;
}

static bool is_link_open(void) {
  return run.link && !op_is_finished(link_op(run.link));
}

static void start_calls(size_t count) {
  static const struct op_type type = {
      .step = caller_step, .abort = caller_abort, .release = caller_release};
  for (; count > 0 && run.count < MAX_CALLS && is_link_open(); count--) {
    struct caller *self = OP_NEW(run.driver, &type, struct caller);
    self->record = &run.records[run.count++];
    self->record->caller = self;
    call_init(&self->call, &self->op, string_format("%c", (char)run.count));
    link_send(run.link, &self->call);
    op_start(&self->op, NULL, NULL);
  }
}

static size_t pick_size(struct input *input) {
  static const size_t sizes[] = {0, 1, 4, 100, WIRE_MAX_CHUNK, WIRE_MAX_CHUNK + 1, WIRE_MAX_JSON};
  return INPUT_ITEM(input, sizes);
}

static void move_caller(struct input *input) {
  struct record *record = &run.records[input_below(input, MAX_CALLS)];
  unsigned move = input_below(input, 4);
  size_t size = pick_size(input);
  if (!record->caller || op_is_finished(&record->caller->op)) return;
  struct call *call = &record->caller->call;
  if (move == 0) {
    call_consume(call, size);
  } else if (move == 1) {
    record->was_cancelled = true;
    op_fail(call->op, FAIL_CANCELLED, "", "cancelled");
  } else if (move == 2) {
    call->input_ended = true;
  } else if (!call->input_ended && (run.fed += size) <= MAX_FED_BYTES) {
    record->fed += size;
    buffer_append(&call->input, filler, size);
  }
  call_flush(call);
}

static void send_header(unsigned type, uint32_t id, size_t length) {
  char header[WIRE_HEADER_BYTES] = {(char)type};
  bytes_put_u32(header + 1, id);
  bytes_put_u32(header + 5, (uint32_t)length);
  send_bytes(header, sizeof header);
}

static void send_frames(struct input *input) {
  unsigned type = input_below(input, FRAME_PONG + 2);
  uint32_t id = input_below(input, MAX_CALLS);
  size_t size = pick_size(input);
  char credit[sizeof(uint32_t)];
  bytes_put_u32(credit, (uint32_t)size);
  size_t length = type == FRAME_CREDIT ? sizeof credit : size;
  unsigned count = 1 + input_below(input, length > sizeof credit ? 10 : 256);
  for (; count > 0 && is_link_open(); count--) {
    send_header(type, id, length);
    send_bytes(type == FRAME_CREDIT ? credit : filler, length);
  }
}

static void send_text(struct input *input, bool as_failure) {
  uint32_t id = input_below(input, MAX_CALLS);
  struct input text = input_take(input, input_below(input, 128));
  if (as_failure) send_header(FRAME_FAILURE, id, text.length);
  send_bytes(text.bytes, text.length);
}

static void greet(void) {
  if (run.has_greeted) return;
  run.has_greeted = true;
  transport_deliver(&run.peer.transport, WIRE_MARKER, strlen(WIRE_MARKER));
}

static void end_link(unsigned how) {
  static const struct error closed = {FAIL_CANCELLED, "", "closed"};
  if (!run.link) return;
  if (how == 0) link_retire(run.link);
  if (how == 1) link_close(run.link, &closed);
  if (how == 2) transport_end(&run.peer.transport, &(struct error){FAIL_UNREACHABLE, "", "cut"});
  if (how == 3) transport_deliver_stderr(&run.peer.transport, filler, sizeof filler);
}

static void move(struct input *input) {
  static const uint64_t pauses_ms[] = {1, 40, 1000, 6000};
  switch (input_below(input, 12)) {
  case 0: greet(); break;
  case 1: start_calls(1); break;
  case 2: start_calls(input_below(input, MAX_CALLS)); break;
  case 3:
  case 4: move_caller(input); break;
  case 5: send_frames(input); break;
  case 6: send_text(input, true); break;
  case 7: send_text(input, false); break;
  case 8: loop_advance(INPUT_ITEM(input, pauses_ms)); break;
  case 9: run.peer.backlog = run.peer.backlog ? 0 : SIZE_MAX / 2; break;
  case 10: end_link(input_below(input, 4)); break;
  default: loop_settle(); break;
  }
}

static void on_stall(void *owner) {
  (void)owner;
}

static void on_link_done(struct op *op, void *owner) {
  (void)op, (void)owner;
  run.link = NULL;
}

void fuzz(struct input input) {
  memset(&run, 0, sizeof run);
  run.driver = loop_open();
  run.peer.on_written = on_written;
  run.link = link_new(run.driver, peer_init(&run.peer), on_stall, NULL);
  op_start(link_op(run.link), on_link_done, NULL);
  while (input.length > 0 && run.link) move(&input);

  greet();
  loop_advance(SILENCE_MS);
  REQUIRE(!run.link && run.peer.is_closed);
  loop_close();
  frame_decoder_fini(&run.from_addon);
  frame_decoder_fini(&run.from_runner);
}
