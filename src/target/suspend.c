/* Pausing or stopping a sandbox, unless a job runs in it. The state names the step just finished:
 *
 *   NEW -> RESUME -> CONNECT -> COUNT -> SLEEP      (RESUME and CONNECT only if there is no link)
 */
#include "target/internal.h"

enum { COUNT_TIMEOUT_MS = 10 * 1000 };

OP_STATES(suspend_state, SUSPEND_NEW, SUSPEND_RESUME, SUSPEND_CONNECT, SUSPEND_COUNT,
          SUSPEND_SLEEP);

struct suspension {
  struct op op;
  struct target *target;
  enum suspend_state state;
  enum sandbox_state goal;
  uint64_t last_use; /* of the target, at the start */
  bool is_forced;
  cJSON *jobs;
};

static const struct error preempted = {
    FAIL_LIMIT, "sandbox.preempted",
    "all of the machine's running slots were taken, and this sandbox had to give its own to "
    "another "
    "user; the call was cut short, and may have done part of its work"};

/* It may come to that while the sandbox is being asked for its jobs. */
static bool is_preempted(const struct suspension *self) {
  return self->target->is_preempted && self->target->transition == TRANSITION_EVICT;
}

static enum step put_to_sleep(struct suspension *self) {
  struct target *target = self->target;
  bool is_in_use = target->sandbox.active_callers > 0 || target->last_use != self->last_use;
  if (is_in_use && !self->is_forced && !is_preempted(self)) return STEP_DONE;
  target->is_stopping = target->transition == TRANSITION_EVICT;
  target_disconnect(target, is_preempted(self) ? &preempted : &sandbox_suspended);
  struct provider *provider = target->provider;
  self->state = SUSPEND_SLEEP;
  return op_try(&self->op, self->goal == SANDBOX_STOPPED
                               ? provider->backend->stop(provider, &target->sandbox)
                               : provider->backend->pause(provider, &target->sandbox));
}

struct op *link_count_jobs(struct link *link, cJSON **reply) {
  static const char request[] = "{\"method\":\"job.count\",\"conversation\":\"-\"}";
  return link_query(link, request, COUNT_TIMEOUT_MS, reply);
}

/* A sandbox that cannot be asked is taken to have no jobs. */
static enum step count_jobs(struct suspension *self) {
  struct link *link = target_link(self->target);
  if (!link) return put_to_sleep(self);
  self->state = SUSPEND_COUNT;
  return op_try(&self->op, link_count_jobs(link, &self->jobs));
}

static enum step begin(struct suspension *self) {
  struct target *target = self->target;
  const struct lifecycle *times = &target->machine->lifecycle;
  bool jobs_count = target->sandbox.state == SANDBOX_RUNNING &&
                    wall_clock_ms() < target->last_used_ms + times->idle_ms + times->max_job_ms;
  if (!jobs_count || self->is_forced || is_preempted(self)) return put_to_sleep(self);
  if (target_link(target)) return count_jobs(self);
  self->state = SUSPEND_RESUME;
  return op_try(&self->op, target->provider->backend->resume(target->provider, &target->sandbox));
}

static enum step record_sleep(struct suspension *self) {
  const struct error *outcome = &self->op.child_error;
  if (outcome->code && !error_is_gone(outcome)) {
    op_cancel(&self->op, outcome);
    return STEP_DONE;
  }
  /* One that is gone keeps its record, so that the next call finds out and tells the model. */
  self->target->sandbox.state = outcome->code ? SANDBOX_STOPPED : self->goal;
  self->target->is_paused_empty = json_uint(self->jobs, "running", 1) == 0;
  target_report(self->target);
  return STEP_DONE;
}

static enum step suspension_step(struct op *op) {
  struct suspension *self = container_of(op, struct suspension, op);
  switch (self->state) {
  case SUSPEND_NEW: return begin(self);
  case SUSPEND_RESUME:
    if (op->child_error.code) return put_to_sleep(self);
    self->state = SUSPEND_CONNECT;
    return op_try(op, target_connect(self->target));
  case SUSPEND_CONNECT: return count_jobs(self);
  case SUSPEND_COUNT:
    return json_uint(self->jobs, "running", 0) && !is_preempted(self) ? STEP_DONE
                                                                      : put_to_sleep(self);
  case SUSPEND_SLEEP: break;
  }
  return record_sleep(self);
}

static void suspension_release(struct op *op) {
  cJSON_Delete(container_of(op, struct suspension, op)->jobs);
}

struct op *target_suspend(struct target *target, enum sandbox_state goal) {
  static const struct op_type type = {.name = "target.suspend",
                                      .step = suspension_step,
                                      .release = suspension_release,
                                      OP_STATE(struct suspension, state, suspend_state)};
  struct suspension *self = OP_NEW(target->op.driver, &type, struct suspension);
  self->target = target;
  self->goal = goal;
  self->last_use = target->last_use;
  return &self->op;
}

struct op *machine_stop(struct machine *machine, const char *conversation) {
  return target_request(target_find_or_add(machine, conversation ? conversation : ""),
                        REQUEST_ROOM);
}

struct op *target_halt(struct target *target) {
  bool can_stop = target->provider->backend->stop != NULL;
  struct op *op = target_suspend(target, can_stop ? SANDBOX_STOPPED : SANDBOX_PAUSED);
  container_of(op, struct suspension, op)->is_forced = true;
  return op;
}

struct op *machine_halt(struct machine *machine, const char *conversation) {
  return target_request(target_find_or_add(machine, conversation ? conversation : ""),
                        REQUEST_HALT);
}
