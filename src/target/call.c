/* A call or stream from JS: it waits for its target's link, is sent once, and passes its data
 * along. */
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "target/internal.h"
#include "wire/frame.h"

/* A link may end before the request leaves; a target that keeps at it is down. */
enum { MAX_OPENS = 5 };

struct target_call {
  struct op op;
  struct target *target;
  struct call call;
  struct call_options options;
  char *quota_owner;
  struct share *share;
  unsigned opens;
  bool has_counted_jobs;
  cJSON *jobs;
  bool is_active; /* it counts among the sandbox's active callers */
  bool owes_drain;
};

static struct target_call *target_call_of(struct op *op) {
  return container_of(op, struct target_call, op);
}

static void set_deadline(struct target_call *self, uint64_t timeout_ms) {
  op_set_deadline(&self->op, timeout_ms, FAIL_TIMEOUT, "runner.silent", "wait for the machine");
}

static size_t input_high_water(const struct target_call *self) {
  return self->call.is_stream ? WIRE_STREAM_WINDOW : WIRE_MIN_WINDOW;
}

static void set_active(struct target_call *self, bool is_active) {
  struct target *target = self->target;
  if (self->options.passive || self->is_active == is_active) return;
  self->is_active = is_active;
  if (is_active) {
    target->sandbox.active_callers++;
  } else {
    target->sandbox.active_callers--;
    op_wake(&target->op);
  }
  target_touch(target);
}

static void note_flow(struct target_call *self) {
  if (!self->options.passive && !self->is_active) target_touch(self->target);
}

static enum step ask_for_link(struct target_call *self) {
  struct target *target = self->target;
  if (++self->opens > MAX_OPENS) {
    return op_fail(&self->op, FAIL_UNREACHABLE, "link.lost", "the connection keeps ending");
  }
  if (target->sandbox.state == SANDBOX_NONE && target->transition == TRANSITION_NONE &&
      !self->options.passive) {
    free(target->quota_owner);
    target->quota_owner = string_copy(self->quota_owner);
  }
  set_active(self, true);
  set_deadline(self, 0);
  return op_await(&self->op, self->options.passive
                                 ? target_request(target, REQUEST_LINK_IF_AWAKE)
                                 : target_claim_link(target, self->share, &self->options));
}

static enum step send_when_open(struct target_call *self) {
  struct target *target = self->target;
  if (target->sandbox.state != SANDBOX_NONE && !self->options.is_rebuild &&
      !stamp_is_within(target->sandbox.stamp, target->machine->lifecycle.stamp)) {
    return op_fail(&self->op, FAIL_DENIED, "sandbox.overprivileged",
                   "this conversation's sandbox has a mount or network that the machine no longer "
                   "gives; the chat command machine.rebuild replaces it, and keeps its workspace");
  }
  /* A passive call only looks or tidies up, and one that never creates may find no sandbox. */
  bool needs_verification = !self->options.passive &&
                            (target->sandbox.state != SANDBOX_NONE || !self->options.never_creates);
  struct op *verification = needs_verification ? machine_verify(target->machine) : NULL;
  if (verification) return op_await(&self->op, verification);
  struct link *link = target_link(target);
  if (!link) return ask_for_link(self);
  /* A slot with a job stays its holder's, or endless jobs could be shifted onto the next speaker.
   */
  if (!self->options.passive && self->share->user[0] && self->share != target->holder) {
    if (machine_is_isolated(target->machine) && target->holder->user[0] &&
        !self->has_counted_jobs) {
      self->has_counted_jobs = true;
      return op_try(&self->op, link_count_jobs(link, &self->jobs));
    }
    if (json_uint(self->jobs, "running", 0) == 0) target_set_holder(target, self->share);
  }
  if (!self->call.request) return STEP_DONE;
  link_send(link, &self->call);
  set_active(self, !self->call.is_stream || self->options.keeps_awake);
  set_deadline(self, self->options.timeout_ms);
  return STEP_WAIT;
}

static enum step target_call_step(struct op *op) {
  struct target_call *self = target_call_of(op);
  struct call *call = &self->call;
  if (!call->link && !call->answered) return send_when_open(self);

  if (call->output.length) {
    note_flow(self);
    self->options.on_output(self->options.owner, call->output.data, call->output.length);
    buffer_truncate(&call->output, 0);
  }
  if (call->answered) return STEP_DONE;
  if (self->owes_drain && call->input.length < input_high_water(self) / 2) {
    self->owes_drain = false;
    self->options.on_drain(self->options.owner);
  }
  if (self->options.is_transfer) {
    bool awaits_caller = call->unconsumed > 0 || (!call->input_ended && call->input.length == 0);
    set_deadline(self, awaits_caller ? 0 : self->options.timeout_ms);
  }
  return STEP_WAIT;
}

static void target_call_abort(struct op *op) {
  struct target_call *self = target_call_of(op);
  struct target *target = self->target;
  call_abandon(&self->call);
  target->callers--;
  set_active(self, false);
  if (target->admission) machine_reconsider(target->machine);
}

static void target_call_release(struct op *op) {
  struct target_call *self = target_call_of(op);
  call_fini(&self->call);
  cJSON_Delete(self->jobs);
  free(self->quota_owner);
  share_release(self->share);
  op_release(&self->target->op);
}

struct op *machine_call(struct machine *machine, char *request,
                        const struct call_options *options) {
  static const struct op_type type = {.name = "call",
                                      .step = target_call_step,
                                      .abort = target_call_abort,
                                      .release = target_call_release};
  struct target_call *self = OP_NEW(machine->op.driver, &type, struct target_call);
  struct target *target =
      target_find_or_add(machine, machine_is_isolated(machine) ? options->conversation : "");
  self->target = target;
  self->options = *options;
  self->options.conversation = self->options.quota_owner = self->options.user =
      NULL; /* only borrowed */
  self->quota_owner = string_copy(options->quota_owner);
  self->share = share_of(machine, options->user ? options->user : "");
  self->share->has_priority = self->share->user[0] && options->has_priority;
  call_init(&self->call, &self->op, request);
  self->call.is_stream = options->is_stream;
  op_hold(&target->op);
  target->callers++;
  set_active(self, true);
  if ((request && strlen(request) > WIRE_MAX_JSON) || strlen(machine->hello) > WIRE_MAX_JSON) {
    op_fail(&self->op, FAIL_LIMIT, "", "the request's paths and settings are over %d KiB",
            WIRE_MAX_JSON / 1024);
  }
  return &self->op;
}

bool machine_call_feed(struct op *op, const char *bytes, size_t length) {
  struct target_call *self = target_call_of(op);
  if (op_is_finished(op) || self->call.input_ended) return false;
  self->call.input_ended = !bytes;
  buffer_append(&self->call.input, bytes, length);
  if (length) note_flow(self);
  call_flush(&self->call);
  op_wake(op);
  self->owes_drain = self->call.input.length >= input_high_water(self);
  return !self->owes_drain;
}

void machine_call_consume(struct op *op, size_t bytes) {
  call_consume(&target_call_of(op)->call, bytes);
  op_wake(op);
}

const char *machine_call_reply(struct op *op) {
  return target_call_of(op)->call.reply;
}
