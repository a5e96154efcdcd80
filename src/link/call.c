#include <stdlib.h>

#include "link/internal.h"

void call_init(struct call *call, struct op *op, char *request) {
  *call = (struct call){.op = op, .request = request};
  list_init(&call->in_queue);
}

void call_flush(struct call *call) {
  if (!call->link) return;
  struct exchange *exchange = call->exchange;
  if (exchange && list_is_empty(&exchange->in_ready)) {
    list_append(&call->link->ready, &exchange->in_ready);
  }
  op_wake(&call->link->op);
}

void call_consume(struct call *call, size_t bytes) {
  call->unconsumed -= size_min(bytes, call->unconsumed);
  call_flush(call);
}

void call_abandon(struct call *call) {
  call_flush(call);
  list_remove(&call->in_queue);
  if (call->exchange) {
    frame_encode(&call->link->outgoing,
                 &(struct frame){.type = FRAME_CANCEL, .id = call->exchange->id});
    call->exchange->call = NULL;
    call->exchange = NULL;
  }
  call->link = NULL;
}

void call_fini(struct call *call) {
  free(call->request);
  free(call->reply);
  buffer_fini(&call->input);
  buffer_fini(&call->output);
}
