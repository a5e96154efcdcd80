/* The real link, between callers and a runner that may send anything. The input is a list of moves.
 * The link must keep the protocol itself, give each call and stream its own output within the
 * window, send no request twice, keep neither kind waiting for the other, refuse the runner's
 * streams, and end every call. */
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
  bool is_stream, was_cancelled;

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
  size_t count, fed, unanswered_calls;
  size_t shared_received, shared_credited, opened_by_runner, refused;
  bool has_greeted, is_garbled, is_retired, was_backed_up;
} run;

static const char filler[WIRE_MAX_JSON + 1];

static struct record *record_with_id(uint32_t id) {
  for (size_t i = 0; id && i < run.count; i++) {
    if (run.records[i].id == id) return &run.records[i];
  }
  return NULL;
}

static size_t window_of(const struct record *record) {
  return record->is_stream ? WIRE_STREAM_WINDOW : WIRE_MAX_WINDOW;
}

static bool check_addon_frame(void *context, const struct frame *frame) {
  (void)context;
  struct record *record = record_with_id(frame->id);
  if (frame->type == FRAME_PING) return true;
  if (frame->type == FRAME_CREDIT && frame->id == WIRE_ALL_STREAMS) return true;
  if (frame->id & WIRE_RUNNER_BIT) {
    REQUIRE(frame->type == FRAME_CANCEL && ++run.refused <= run.opened_by_runner);
    return true;
  }
  if (frame->type == FRAME_REQUEST || frame->type == FRAME_OPEN) {
    struct record *own = &run.records[(uint8_t)frame->payload[0] - 1];
    REQUIRE((frame->id & WIRE_MAX_SERIAL) && !record && !own->id && !own->was_cancelled);
    REQUIRE(own->is_stream == (frame->type == FRAME_OPEN));
    REQUIRE(own->is_stream == (frame->id >= WIRE_STREAM_BIT));
    REQUIRE(own->is_stream ? !run.is_retired : ++run.unanswered_calls <= WIRE_MAX_CALLS);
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
  REQUIRE(record->received <= record->credited + window_of(record));
  if (record->is_stream) run.shared_received += frame->length;
  REQUIRE(run.shared_received <= run.shared_credited + WIRE_SHARED_INPUT_WINDOW);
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
  run.opened_by_runner += frame->type == FRAME_OPEN;
  if (frame->type == FRAME_CREDIT && frame->id == WIRE_ALL_STREAMS) {
    run.shared_credited += bytes_get_u32(frame->payload);
  }
  if (!record || record->is_answered) return true;
  if (frame->type == FRAME_DATA) record->sent += frame->length;
  if (frame->type == FRAME_CREDIT) record->credited += bytes_get_u32(frame->payload);
  record->is_answered = frame->type == FRAME_REPLY || frame->type == FRAME_FAILURE;
  run.unanswered_calls -= record->is_answered && !record->is_stream;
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
  REQUIRE(self->record->taken <= self->record->sent && call->unconsumed <= window_of(self->record));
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
    REQUIRE(code == FAIL_OUTCOME_UNKNOWN || code == FAIL_CANCELLED ||
            (record->is_stream && strcmp(op->error.reason, "link.retired") == 0));
  } else {
    REQUIRE(!record->id); /* it was handed back, to be sent on another link */
  }
  call_fini(&self->call);
  record->caller = NULL;
}

static bool is_link_open(void) {
  return run.link && !op_is_finished(link_op(run.link));
}

static void start_calls(size_t count, bool are_streams) {
  if (are_streams && run.is_retired) return;
  static const struct op_type type = {
      .step = caller_step, .abort = caller_abort, .release = caller_release};
  for (; count > 0 && run.count < MAX_CALLS && is_link_open(); count--) {
    struct caller *self = OP_NEW(run.driver, &type, struct caller);
    self->record = &run.records[run.count++];
    self->record->caller = self;
    call_init(&self->call, &self->op, string_format("%c", (char)run.count));
    self->call.is_stream = self->record->is_stream = are_streams;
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

static void send_frames(struct input *input, uint32_t id_bits) {
  unsigned type = input_below(input, FRAME_OPEN + 2);
  uint32_t id = id_bits | input_below(input, MAX_CALLS);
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

/* The runner opens streams, and perhaps ends each. The link may not outlast its limits. */
static void open_from_runner(struct input *input) {
  uint32_t first = WIRE_STREAM_BIT | WIRE_RUNNER_BIT | input_below(input, 256);
  unsigned count = 8 * input_below(input, 256);
  bool ends_each = input_below(input, 2);
  bool is_aligned = run.has_greeted && !run.is_garbled && run.from_runner.partial.length == 0;
  for (uint32_t id = first; id < first + count && is_link_open(); id++) {
    for (int is_end = 0; is_end <= ends_each; is_end++) {
      send_header(is_end ? FRAME_FAILURE : FRAME_OPEN, id, 2);
      send_bytes("{}", 2);
    }
  }
  bool is_allowed = count <= (ends_each ? WIRE_MAX_RUNNER_OPENS : WIRE_MAX_RUNNER_STREAMS);
  REQUIRE(is_allowed || !is_aligned || !is_link_open());
}

static void settle(void) {
  loop_settle();
  if (!is_link_open() || !run.has_greeted) return;
  for (const struct record *record = run.records; record < run.records + run.count; record++) {
    if (record->is_stream && run.is_retired) REQUIRE(!record->caller);
    bool has_place = record->is_stream || run.unanswered_calls < WIRE_MAX_CALLS;
    if (record->caller && has_place && !run.was_backed_up) REQUIRE(record->id);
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
  run.is_retired |= how == 0;
  if (how == 0) link_retire(run.link);
  if (how == 1) link_close(run.link, &closed);
  if (how == 2) transport_end(&run.peer.transport, &(struct error){FAIL_UNREACHABLE, "", "cut"});
  if (how == 3) transport_deliver_stderr(&run.peer.transport, filler, sizeof filler);
}

static void move(struct input *input) {
  static const uint64_t pauses_ms[] = {1, 40, 1000, 6000};
  switch (input_below(input, 16)) {
  case 0: greet(); break;
  case 1: start_calls(1, false); break;
  case 2: start_calls(input_below(input, MAX_CALLS), false); break;
  case 3:
  case 4: move_caller(input); break;
  case 5: send_frames(input, 0); break;
  case 6: send_text(input, true); break;
  case 7: send_text(input, false); break;
  case 8: loop_advance(INPUT_ITEM(input, pauses_ms)); break;
  case 9:
    run.peer.backlog = run.peer.backlog ? 0 : SIZE_MAX / 2;
    run.was_backed_up = true;
    break;
  case 10: end_link(input_below(input, 4)); break;
  case 11: settle(); break;
  case 12: start_calls(input_below(input, MAX_CALLS), true); break;
  case 13: send_frames(input, WIRE_STREAM_BIT); break;
  case 14: send_frames(input, WIRE_STREAM_BIT | WIRE_RUNNER_BIT); break;
  default: open_from_runner(input); break;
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
