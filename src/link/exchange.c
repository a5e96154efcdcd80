/* The frames of each call, and the credit that paces them. */
#include <stdlib.h>
#include <string.h>

#include "core/bytes.h"
#include "core/json.h"
#include "core/memory.h"
#include "link/internal.h"

static void put(struct link *link, enum frame_type type, uint32_t id, const char *payload,
                size_t length) {
  frame_encode(&link->outgoing, &(struct frame){type, id, payload, length});
}

static void begin(struct link *link, struct call *call) {
  struct exchange *exchange = memory_alloc(sizeof *exchange);
  exchange->id = ++link->last_id;
  exchange->call = call;
  exchange->output_credit = WIRE_MIN_WINDOW;
  call->exchange = exchange;
  list_append(&link->exchanges, &exchange->in_link);
  link->exchange_count++;
  if (!link->ticks_since_request) link->ticks_since_request = 1;
  put(link, FRAME_REQUEST, exchange->id, call->request, strlen(call->request));
}

static void end(struct link *link, struct exchange *exchange) {
  if (exchange->call) {
    exchange->call->exchange = NULL;
    exchange->call->link = NULL;
    op_wake(exchange->call->op);
  }
  list_remove(&exchange->in_link);
  link->exchange_count--;
  free(exchange);
}

static void send_input(struct link *link, struct exchange *exchange, size_t window) {
  struct call *call = exchange->call;
  size_t sent = 0;
  while (sent < call->input.length && exchange->input_in_flight < window && link_has_room(link)) {
    size_t allowed = size_min(window - exchange->input_in_flight, WIRE_MAX_CHUNK);
    size_t length = size_min(call->input.length - sent, allowed);
    put(link, FRAME_DATA, exchange->id, call->input.data + sent, length);
    exchange->input_in_flight += length;
    sent += length;
  }
  buffer_consume(&call->input, sent);
  if (sent && !call->input_ended) op_wake(call->op);
  if (call->input_ended && call->input.length == 0 && !exchange->end_sent) {
    exchange->end_sent = true;
    put(link, FRAME_END, exchange->id, NULL, 0);
  }
}

static void grant_output(struct link *link, struct exchange *exchange, size_t window) {
  size_t in_use = exchange->output_credit + exchange->call->unconsumed;
  if (in_use + window / 4 > window) return; /* not yet worth a frame */
  frame_encode_credit(&link->outgoing, exchange->id, (uint32_t)(window - in_use));
  exchange->output_credit += window - in_use;
}

void exchanges_pump(struct link *link) {
  while (link->exchange_count < WIRE_MAX_CALLS && !list_is_empty(&link->queue) &&
         link_has_room(link)) {
    struct call *call = container_of(list_shift(&link->queue), struct call, in_queue);
    if (!op_is_finished(call->op)) {
      begin(link, call);
    } else {
      call->link = NULL;
    }
  }
  size_t window = heartbeat_window(link);
  list_for_each (node, &link->exchanges) {
    struct exchange *exchange = container_of(node, struct exchange, in_link);
    if (!exchange->call || op_is_finished(exchange->call->op)) continue;
    send_input(link, exchange, window);
    grant_output(link, exchange, window);
  }
}

static struct exchange *find(struct link *link, uint32_t id) {
  list_for_each (node, &link->exchanges) {
    struct exchange *exchange = container_of(node, struct exchange, in_link);
    if (exchange->id == id) return exchange;
  }
  return NULL;
}

static bool receive_data(struct link *link, struct exchange *exchange, const struct frame *frame) {
  if (frame->length > exchange->output_credit) return link_reject(link, "more than its credit");
  exchange->output_credit -= frame->length;
  struct call *call = exchange->call;
  if (!call) return true;
  buffer_append(&call->output, frame->payload, frame->length);
  call->unconsumed += frame->length;
  op_wake(call->op);
  return true;
}

static bool receive_credit(struct link *link, struct exchange *exchange,
                           const struct frame *frame) {
  uint32_t bytes = bytes_get_u32(frame->payload);
  if (bytes == 0 || bytes > exchange->input_in_flight) return link_reject(link, "undue credit");
  exchange->input_in_flight -= bytes;
  if (exchange->call) op_wake(exchange->call->op);
  return true;
}

static void fail_as_told(struct call *call) {
  cJSON *failure = cJSON_Parse(call->reply);
  op_fail(call->op, error_code_from_name(json_string(failure, "code", "")),
          json_string(failure, "reason", ""), "%s",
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

bool exchanges_receive(struct link *link, const struct frame *frame) {
  struct exchange *exchange = find(link, frame->id);
  if (!exchange) return link_reject(link, "a frame for no call");
  switch (frame->type) {
  case FRAME_DATA: return receive_data(link, exchange, frame);
  case FRAME_CREDIT: return receive_credit(link, exchange, frame);
  case FRAME_REPLY:
  case FRAME_FAILURE: return receive_answer(link, exchange, frame);
  default: return link_reject(link, "a frame that only the addon may send");
  }
}

void exchanges_end(struct link *link, const struct error *cause) {
  list_for_each (node, &link->exchanges) {
    struct exchange *exchange = container_of(node, struct exchange, in_link);
    if (exchange->call) op_cancel(exchange->call->op, cause);
    end(link, exchange);
  }
  while (!list_is_empty(&link->queue)) {
    struct call *call = container_of(list_shift(&link->queue), struct call, in_queue);
    call->link = NULL;
    op_wake(call->op);
  }
}

size_t exchanges_count_wanted(const struct link *link) {
  size_t count = 0;
  list_for_each (node, &link->exchanges) {
    if (container_of(node, struct exchange, in_link)->call) count++;
  }
  return count;
}
