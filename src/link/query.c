#include "core/memory.h"
#include "link/link.h"

struct query {
  struct op op;
  struct link *link;
  struct call call;
  cJSON **reply;
};

static enum step query_step(struct op *op) {
  struct query *self = container_of(op, struct query, op);
  if (self->call.link) return STEP_WAIT;
  if (!self->call.answered) {
    const struct error *cause = &link_op(self->link)->error;
    return op_fail(op, cause->code ? cause->code : FAIL_UNREACHABLE, cause->reason, "%s",
                   cause->code ? cause->message : "the link was closed");
  }
  cJSON *reply = cJSON_Parse(self->call.reply);
  if (cJSON_IsObject(reply)) {
    *self->reply = reply;
    return STEP_DONE;
  }
  cJSON_Delete(reply);
  return op_fail(op, FAIL_BACKEND, "runner.misbehaved", "the runner sent a reply that is not JSON");
}

static void query_abort(struct op *op) {
  struct query *self = container_of(op, struct query, op);
  struct op *link = link_op(self->link);
  /* A query changes nothing, so what matters is why the link went. */
  if (op->error.code == FAIL_OUTCOME_UNKNOWN && link->error.code) op->error = link->error;
  call_abandon(&self->call);
  op_release(link);
}

static void query_release(struct op *op) {
  call_fini(&container_of(op, struct query, op)->call);
}

struct op *link_query(struct link *link, const char *request, uint64_t timeout_ms, cJSON **reply) {
  static const struct op_type type = {
      .name = "link.query", .step = query_step, .abort = query_abort, .release = query_release};
  struct query *self = OP_NEW(link_op(link)->driver, &type, struct query);
  self->link = link;
  self->reply = reply;
  call_init(&self->call, &self->op, string_copy(request));
  self->call.input_ended = true;
  op_hold(link_op(link));
  op_set_deadline(&self->op, timeout_ms, FAIL_TIMEOUT, "runner.silent", "ask the runner");
  if (!op_is_finished(link_op(link))) link_send(link, &self->call);
  return &self->op;
}
