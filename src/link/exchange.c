/* The frames of each call and stream, and the credit that paces them. */
#include <stdlib.h>
#include <string.h>

#include "core/bytes.h"
#include "core/json.h"
#include "core/memory.h"
#include "link/internal.h"

static bool is_stream(uint32_t id) {
  return id & WIRE_STREAM_BIT;
}

static struct exchange *exchange_of(struct list *node) {
  return container_of(node, struct exchange, in_lane);
}

static struct lane *lane_of(struct link *link, uint32_t id) {
  if (!is_stream(id)) return &link->calls;
  return id & WIRE_RUNNER_BIT ? &link->runner_streams : &link->streams;
}

static void put(struct link *link, enum frame_type type, uint32_t id, const char *payload,
                size_t length) {
  frame_encode(&link->outgoing, &(struct frame){type, id, payload, length});
}

static void expect_answer(struct link *link) {
  if (!link->ticks_since_request) link->ticks_since_request = 1;
}

static struct exchange *add(struct link *link, uint32_t id) {
  struct exchange *exchange = memory_alloc(sizeof *exchange);
  struct lane *lane = lane_of(link, id);
  exchange->id = id;
  exchange->output_credit = is_stream(id) ? WIRE_STREAM_WINDOW : WIRE_MIN_WINDOW;
  list_init(&exchange->in_ready);
  list_append(&lane->exchanges, &exchange->in_lane);
  lane->count++;
  return exchange;
}

static void begin(struct link *link, struct call *call) {
  link->last_serial = link->last_serial % WIRE_MAX_SERIAL + 1;
  struct exchange *exchange =
      add(link, link->last_serial | (call->is_stream ? WIRE_STREAM_BIT : 0));
  exchange->call = call;
  call->exchange = exchange;
  list_append(&link->ready, &exchange->in_ready);
  expect_answer(link);
  put(link, call->is_stream ? FRAME_OPEN : FRAME_REQUEST, exchange->id, call->request,
      strlen(call->request));
}

static void end(struct link *link, struct exchange *exchange) {
  if (exchange->call) {
    exchange->call->exchange = NULL;
    exchange->call->link = NULL;
    op_wake(exchange->call->op);
  }
  list_remove(&exchange->in_lane);
  list_remove(&exchange->in_ready);
  lane_of(link, exchange->id)->count--;
  free(exchange);
}

static size_t chunk_length(const struct link *link, const struct exchange *exchange,
                           size_t pending) {
  size_t window =
      is_stream(exchange->id) ? stream_input_window(exchange->id) : heartbeat_window(link);
  if (exchange->input_in_flight >= window || !link_has_room(link)) return 0;
  size_t credit = window - exchange->input_in_flight;
  if (!is_stream(exchange->id)) return size_min(pending, size_min(credit, WIRE_MAX_CHUNK));
  return stream_chunk_length(pending, credit, WIRE_SHARED_INPUT_WINDOW - link->shared_in_flight);
}

/* Returns whether any went. */
static bool send_input(struct link *link, struct exchange *exchange) {
  struct call *call = exchange->call;
  size_t sent = 0;
  for (size_t length; (length = chunk_length(link, exchange, call->input.length - sent));) {
    put(link, FRAME_DATA, exchange->id, call->input.data + sent, length);
    exchange->input_in_flight += length;
    sent += length;
    if (!call->is_stream) continue;
    link->shared_in_flight += length;
    expect_answer(link);
  }
  buffer_consume(&call->input, sent);
  if (sent && !call->input_ended) op_wake(call->op);
  if (call->input_ended && call->input.length == 0 && !exchange->end_sent) {
    exchange->end_sent = true;
    put(link, FRAME_END, exchange->id, NULL, 0);
  }
  return sent > 0;
}

static void grant_output(struct link *link, struct exchange *exchange) {
  size_t window = is_stream(exchange->id) ? WIRE_STREAM_WINDOW : heartbeat_window(link);
  size_t in_use = exchange->output_credit + exchange->call->unconsumed;
  if (in_use + window / 4 > window) return; /* not yet worth a frame */
  frame_encode_credit(&link->outgoing, exchange->id, (uint32_t)(window - in_use));
  exchange->output_credit += window - in_use;
}

static struct call *take_queued(struct lane *lane) {
  return container_of(list_shift(&lane->queue), struct call, in_queue);
}

/* A call waits for a free place. A stream may hold its place for days, so none waits for one. */
static void begin_queued(struct link *link, struct lane *lane, size_t limit) {
  while (!list_is_empty(&lane->queue) && link_has_room(link)) {
    if (lane->count == limit && lane == &link->calls) return;
    struct call *call = take_queued(lane);
    if (lane->count == limit) {
      op_fail(call->op, FAIL_LIMIT, "", "open a stream: the link has its limit of %zu", limit);
    }
    if (op_is_finished(call->op)) {
      call->link = NULL;
    } else {
      begin(link, call);
    }
  }
}

void exchanges_pump(struct link *link) {
  begin_queued(link, &link->calls, WIRE_MAX_CALLS);
  begin_queued(link, &link->streams, WIRE_MAX_STREAMS);
  struct list served; /* those that sent some input, and go to the back with the rest of it */
  list_init(&served);
  list_for_each (node, &link->ready) {
    struct exchange *exchange = container_of(node, struct exchange, in_ready);
    bool is_wanted = exchange->call && !op_is_finished(exchange->call->op);
    bool has_sent = is_wanted && send_input(link, exchange);
    if (is_wanted) grant_output(link, exchange);
    bool has_more = is_wanted && exchange->call->input.length > 0;
    if (has_sent || !has_more) list_remove(node);
    if (has_sent && has_more) list_append(&served, node);
  }
  while (!list_is_empty(&served)) list_append(&link->ready, list_shift(&served));
}

static struct exchange *find(struct link *link, uint32_t id) {
  list_for_each (node, &lane_of(link, id)->exchanges) {
    if (exchange_of(node)->id == id) return exchange_of(node);
  }
  return NULL;
}

/* Shared credit goes back on arrival, so a stream that nobody reads holds none of it. */
static void return_shared_credit(struct link *link, size_t bytes) {
  link->owed_shared_credit += bytes;
  if (link->owed_shared_credit < WIRE_SHARED_WINDOW / 4) return;
  frame_encode_credit(&link->outgoing, WIRE_ALL_STREAMS, (uint32_t)link->owed_shared_credit);
  link->owed_shared_credit = 0;
}

static bool receive_data(struct link *link, struct exchange *exchange, const struct frame *frame) {
  if (frame->length > exchange->output_credit) return link_reject(link, "more than its credit");
  if (exchange->end_received) return link_reject(link, "data after its end");
  exchange->output_credit -= frame->length;
  if (is_stream(exchange->id)) return_shared_credit(link, frame->length);
  struct call *call = exchange->call;
  if (!call) return true;
  buffer_append(&call->output, frame->payload, frame->length);
  call->unconsumed += frame->length;
  op_wake(call->op);
  return true;
}

static bool receive_credit(struct link *link, size_t *in_flight, const struct frame *frame) {
  uint32_t bytes = bytes_get_u32(frame->payload);
  if (bytes == 0 || bytes > *in_flight) return link_reject(link, "undue credit");
  *in_flight -= bytes;
  return true;
}

static void fail_as_told(struct call *call) {
  cJSON *failure = cJSON_Parse(call->reply);
  /* Callers try again at once after a link's reasons, so only the link may give one. */
  const char *reason = json_string(failure, "reason", "");
  if (strncmp(reason, "link.", strlen("link.")) == 0) reason = "";
  op_fail(call->op, error_code_from_name(json_string(failure, "code", "")), reason, "%s",
          json_string(failure, "message", "the runner gave no cause"));
  cJSON_Delete(failure);
}

static bool receive_answer(struct link *link, struct exchange *exchange,
                           const struct frame *frame) {
  struct call *call = exchange->call;
  if (call) {
    call->answered = true;
    call->reply = string_copy_n(frame->payload, frame->length);
    if (frame->type == FRAME_FAILURE) fail_as_told(call);
  }
  end(link, exchange);
  return true;
}

static bool receive_end(struct link *link, struct exchange *exchange) {
  if (lane_of(link, exchange->id) != &link->runner_streams || exchange->end_received) {
    return link_reject(link, "an undue end");
  }
  exchange->end_received = true;
  if (!exchange->call) return true;
  exchange->call->output_ended = true;
  op_wake(exchange->call->op);
  return true;
}

/* Even one that is refused counts against the runner's limit, until the runner has ended it. */
static bool receive_open(struct link *link, uint32_t id) {
  if (lane_of(link, id) != &link->runner_streams || find(link, id)) {
    return link_reject(link, "a stream under an id that is not free");
  }
  if (link->runner_streams.count == WIRE_MAX_RUNNER_STREAMS) {
    return link_reject(link, "too many streams");
  }
  if (++link->runner_opens > WIRE_MAX_RUNNER_OPENS || !link_has_room(link)) {
    return link_reject(link, "a flood of streams");
  }
  struct exchange *exchange = add(link, id);
  struct call *call = exchange->call = link->on_open ? link->on_open(link->owner) : NULL;
  if (call) {
    call->is_stream = true;
    call->link = link;
    call->exchange = exchange;
  } else {
    put(link, FRAME_CANCEL, id, NULL, 0);
  }
  return true;
}

bool exchanges_receive(struct link *link, const struct frame *frame) {
  if (frame->type == FRAME_OPEN) return receive_open(link, frame->id);
  if (frame->type == FRAME_CREDIT && frame->id == WIRE_ALL_STREAMS) {
    return receive_credit(link, &link->shared_in_flight, frame);
  }
  struct exchange *exchange = find(link, frame->id);
  if (!exchange) return link_reject(link, "a frame for no call");
  switch (frame->type) {
  case FRAME_DATA: return receive_data(link, exchange, frame);
  case FRAME_END: return receive_end(link, exchange);
  case FRAME_CREDIT:
    if (exchange->call) op_wake(exchange->call->op);
    return receive_credit(link, &exchange->input_in_flight, frame);
  case FRAME_REPLY:
  case FRAME_FAILURE: return receive_answer(link, exchange, frame);
  default: return link_reject(link, "a frame that only the addon may send");
  }
}

void lane_init(struct lane *lane) {
  list_init(&lane->queue);
  list_init(&lane->exchanges);
}

void lane_cancel(struct lane *lane, const struct error *cause) {
  list_for_each (node, &lane->exchanges) {
    if (exchange_of(node)->call) op_cancel(exchange_of(node)->call->op, cause);
  }
  while (!list_is_empty(&lane->queue)) {
    struct call *call = take_queued(lane);
    call->link = NULL;
    op_wake(call->op);
  }
}

bool lane_is_wanted(const struct lane *lane) {
  list_for_each (node, &lane->exchanges) {
    if (exchange_of(node)->call) return true;
  }
  return false;
}

void exchanges_end(struct link *link, const struct error *cause) {
  struct lane *lanes[] = {&link->calls, &link->streams, &link->runner_streams};
  for (size_t i = 0; i < COUNT_OF(lanes); i++) {
    lane_cancel(lanes[i], cause);
    list_for_each (node, &lanes[i]->exchanges) end(link, exchange_of(node));
  }
}
