/* What a target does next. Each step settles the transition that has just ended, then serves the
 * requests in order of weight, and only then looks at the clock. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "target/internal.h"

enum {
  MIN_RETRY_MS = 250,
  MAX_RETRY_MS = 60 * 1000,
  REPORT_USE_EVERY_MS = 60 * 1000,
  /* How long a sandbox is not asked for room after a call, since one tool call makes several, */
  KEPT_AFTER_USE_MS = 250,
  /* after it turned out to have a job, and after it failed to stop. */
  KEPT_AFTER_REFUSAL_MS = 1000,
  KEPT_AFTER_FAILURE_MS = 10 * 1000,
};

static const uint64_t NEVER = UINT64_MAX;
const struct error machine_closed = {FAIL_CANCELLED, "machine.closed", "the machine was closed"};

uint64_t wall_clock_ms(void) {
  uv_timeval64_t now;
  uv_gettimeofday(&now);
  return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_usec / 1000;
}

static bool is_requested(const struct target *target, enum target_request request) {
  return !list_is_empty(&target->requests[request]);
}

static void settle_link_requests(struct target *target, const struct error *outcome) {
  waiters_settle(&target->requests[REQUEST_LINK], outcome);
  waiters_settle(&target->requests[REQUEST_LINK_IF_AWAKE], outcome);
}

bool target_wants_sandbox(struct target *target) {
  list_for_each (node, &target->requests[REQUEST_LINK]) {
    struct waiter *waiter = container_of(node, struct waiter, node);
    if (!waiter->claim.never_creates) continue;
    list_remove(node);
    op_fail(&waiter->op, FAIL_NOT_FOUND, SANDBOX_GONE, "the conversation has no sandbox");
  }
  return is_requested(target, REQUEST_LINK);
}

static enum step begin(struct target *target, enum transition transition) {
  struct provider *provider = provider_retain(target->machine->provider);
  const struct backend *backend = provider->backend;
  struct sandbox *sandbox = &target->sandbox;
  struct op *op = &target->op;
  target->provider = provider;
  target->transition = transition;
  switch (transition) {
  case TRANSITION_OPEN: return op_try(op, target_open(target));
  case TRANSITION_PAUSE: return op_try(op, target_suspend(target, SANDBOX_PAUSED));
  case TRANSITION_STOP:
  case TRANSITION_EVICT:
    return op_try(op, target_suspend(target, backend->stop ? SANDBOX_STOPPED : SANDBOX_PAUSED));
  case TRANSITION_HALT: return op_try(op, target_halt(target));
  case TRANSITION_RENEW: return op_try(op, backend->renew(provider, sandbox));
  case TRANSITION_RESUME: return op_try(op, backend->resume(provider, sandbox));
  case TRANSITION_RECONNECT: return op_try(op, target_reconnect(target));
  case TRANSITION_DISCARD:
  case TRANSITION_DESTROY:
    target_disconnect(target, &machine_closed);
    return op_try(op, backend->destroy(provider, sandbox));
  case TRANSITION_NONE: break;
  }
  return STEP_WAIT;
}

/* Keeps the clock from starting the same transition again at once. */
static void postpone(struct target *target) {
  uint64_t delay_ms = target->machine->lifecycle.idle_ms;
  if (delay_ms > MAX_RETRY_MS) delay_ms = MAX_RETRY_MS;
  if (delay_ms < MIN_RETRY_MS) delay_ms = MIN_RETRY_MS;
  target->not_before_ms = wall_clock_ms() + delay_ms;
}

static void settle_renewal(struct target *target, const struct error *outcome) {
  target->renewed_ms = wall_clock_ms();
  if (error_is_gone(outcome)) target->sandbox.state = SANDBOX_STOPPED;
  if (target->sandbox.state == SANDBOX_RUNNING) return;
  static const struct error cut = {FAIL_OUTCOME_UNKNOWN, "link.lost",
                                   "the service suspended the sandbox during the call"};
  target_disconnect(target, &cut);
  target_report(target);
}

static void settle_destruction(struct target *target, const struct error *outcome) {
  if (outcome->code) {
    target->is_unproven = false;
    postpone(target);
  } else {
    target_forget_sandbox(target);
  }
}

static void report_preemption(struct target *target) {
  cJSON *users = cJSON_CreateObject();
  cJSON_AddStringToObject(users, "holder", target->holder->user);
  cJSON_AddStringToObject(users, "taker", target->preempted_for);
  target_emit(target, "preempted", "users", users);
}

static void settle_eviction(struct target *target, const struct error *outcome) {
  uint64_t now_ms = uv_now(target->op.driver->loop);
  target->has_refused_room = target_is_occupying(target);
  if (target->is_preempted && target->is_stopping && !target->has_refused_room) {
    report_preemption(target);
  }
  target->is_preempted = target->is_stopping = false;
  target->kept_until_ms = now_ms + (outcome->code ? KEPT_AFTER_FAILURE_MS : KEPT_AFTER_REFUSAL_MS);
  if (outcome->code) target->failed_until_ms = target->kept_until_ms;
  waiters_settle(&target->requests[REQUEST_ROOM], outcome);
}

/* Nobody waits for these, and a sandbox that is left running costs memory or money. */
static void report_upkeep(struct target *target, enum transition ended,
                          const struct error *outcome) {
  bool is_upkeep = ended == TRANSITION_PAUSE || ended == TRANSITION_STOP ||
                   ended == TRANSITION_RENEW || ended == TRANSITION_DISCARD ||
                   (ended == TRANSITION_DESTROY && !is_requested(target, REQUEST_CLOSE));
  if (!is_upkeep) return;
  bool failed = outcome->code && !error_is_gone(outcome);
  target_emit(target, "upkeep", "failure", failed ? cJSON_CreateString(outcome->message) : NULL);
}

static void settle(struct target *target) {
  const struct error *outcome = &target->op.child_error;
  enum transition ended = target->transition;
  report_upkeep(target, ended, outcome);
  target->transition = TRANSITION_NONE;
  target->is_admitted = false;
  target->is_ahead_of_listing = target->machine->discovery == DISCOVERY_RUNNING;
  provider_release(target->provider);
  target->provider = NULL;
  switch (ended) {
  case TRANSITION_OPEN:
    target->open_error = *outcome;
    target->is_stalled = false;
    break;
  case TRANSITION_PAUSE:
    if (target->sandbox.state == SANDBOX_RUNNING) postpone(target);
    break;
  case TRANSITION_STOP:
    if (target->sandbox.state != SANDBOX_STOPPED) postpone(target);
    break;
  case TRANSITION_EVICT: settle_eviction(target, outcome); break;
  case TRANSITION_HALT: waiters_settle(&target->requests[REQUEST_HALT], outcome); break;
  case TRANSITION_RENEW: settle_renewal(target, outcome); break;
  case TRANSITION_DISCARD: settle_destruction(target, outcome); break;
  case TRANSITION_DESTROY:
    settle_destruction(target, outcome);
    waiters_settle(&target->requests[REQUEST_CLOSE], outcome);
    break;
  case TRANSITION_RESUME:
  case TRANSITION_RECONNECT:
  case TRANSITION_NONE: break;
  }
  if (target->sandbox.state != target->reported_state) target_report(target);
  if (target->sandbox.state != SANDBOX_RUNNING) target->has_refused_room = false;
  if (target->sandbox.state != SANDBOX_PAUSED) target->is_paused_empty = false;
  machine_reconsider(target->machine);
}

static enum transition serve_requests(struct target *target) {
  enum sandbox_state state = target->sandbox.state;
  if (target->open_error.code) {
    if (target->is_unproven) return TRANSITION_DISCARD; /* before its callers hear of it */
    settle_link_requests(target, &target->open_error);
    target->open_error.code = FAIL_NONE;
  }
  if (is_requested(target, REQUEST_CLOSE)) {
    if (state != SANDBOX_NONE) return TRANSITION_DESTROY;
    target_disconnect(target, &machine_closed);
    waiters_settle(&target->requests[REQUEST_CLOSE], NULL);
  }
  if (is_requested(target, REQUEST_HALT)) {
    if (target_is_occupying(target)) return TRANSITION_HALT;
    waiters_settle(&target->requests[REQUEST_HALT], NULL);
  }
  if (is_requested(target, REQUEST_ROOM)) {
    bool gives_way = target->sandbox.active_callers == 0 || target->is_preempted;
    if (gives_way && target_is_occupying(target)) return TRANSITION_EVICT;
    target->is_preempted = false;
    waiters_settle(&target->requests[REQUEST_ROOM], NULL);
  }
  if (target_link(target)) settle_link_requests(target, NULL);
  if (machine_is_isolated(target->machine) && state != SANDBOX_RUNNING) {
    waiters_settle(&target->requests[REQUEST_LINK_IF_AWAKE], &sandbox_suspended);
    if (state == SANDBOX_NONE && !target_wants_sandbox(target)) return TRANSITION_NONE;
  }
  if (is_requested(target, REQUEST_LINK) || is_requested(target, REQUEST_LINK_IF_AWAKE))
    return TRANSITION_OPEN;

  /* Someone else may have paused it. The link survives that, and so does the call. */
  bool needs_resume = target->is_stalled && state == SANDBOX_RUNNING && target_link(target);
  target->is_stalled = false;
  return needs_resume ? TRANSITION_RESUME : TRANSITION_NONE;
}

struct timer {
  enum transition transition;
  uint64_t at_ms;
};

static void consider(struct timer *next, enum transition transition, uint64_t at_ms) {
  if (at_ms < next->at_ms) *next = (struct timer){transition, at_ms};
}

static struct timer next_timer(const struct target *target) {
  const struct lifecycle *times = &target->machine->lifecycle;
  const struct backend *backend = target->machine->provider->backend;
  enum sandbox_state state = target->sandbox.state;
  struct timer next = {TRANSITION_NONE, NEVER};
  if (state != SANDBOX_NONE && target->sandbox.active_callers == 0 && target->spare == SPARE_NOT) {
    uint64_t pause_ms = target->last_used_ms + times->idle_ms;
    if (state == SANDBOX_RUNNING) {
      consider(&next, TRANSITION_PAUSE, pause_ms);
    } else if (times->expire_after_ms) { /* never while it runs, since a job may */
      consider(&next, TRANSITION_DESTROY, target->last_used_ms + times->expire_after_ms);
    }
    if (state == SANDBOX_PAUSED && backend->stop) {
      consider(&next, TRANSITION_STOP, pause_ms + times->stop_after_ms);
    }
    if (next.at_ms < target->not_before_ms) next.at_ms = target->not_before_ms;
  }
  if (state == SANDBOX_RUNNING && backend->renew && times->renew_ms) {
    consider(&next, TRANSITION_RENEW, target->renewed_ms + times->renew_ms);
  }
  consider(&next, TRANSITION_RECONNECT, target_reconnect_time(target));
  return next;
}

static enum step target_step(struct op *op) {
  struct target *target = container_of(op, struct target, op);
  if (target->transition != TRANSITION_NONE) settle(target);
  /* A listing that crossed a transition would bring back what that had destroyed. */
  if (machine_is_listing(target->machine) || target->spare == SPARE_TAKEN) return STEP_WAIT;
  if (target->spare == SPARE_UNWANTED) spare_forget_if_bound(target);
  enum transition requested = serve_requests(target);
  if (requested != TRANSITION_NONE) return begin(target, requested);

  struct timer next = next_timer(target);
  uint64_t now_ms = wall_clock_ms();
  if (next.at_ms <= now_ms) return begin(target, next.transition);
  if (next.at_ms != NEVER) op_wake_after(op, next.at_ms - now_ms);
  bool is_needed = target->sandbox.state != SANDBOX_NONE || target->callers > 0 ||
                   !list_is_empty(&target->connections);
  return is_needed ? STEP_WAIT : STEP_DONE;
}

static void target_abort(struct op *op) {
  struct target *target = container_of(op, struct target, op);
  list_remove(&target->in_machine);
  list_remove(&target->in_bucket);
  if (!op->error.code) return;
  if (target->sandbox.state != SANDBOX_NONE) target_report(target);
  target_disconnect(target, &op->error);
  for (int request = 0; request < REQUEST_COUNT; request++)
    waiters_settle(&target->requests[request], &op->error);
}

static void target_release(struct op *op) {
  struct target *target = container_of(op, struct target, op);
  egress_meter_free(target->network.meter);
  provider_release(target->provider);
  cJSON_Delete(target->sandbox.access);
  cJSON_Delete(target->greeting);
  free(target->quota_owner);
  free(target->own_hello);
  free(target->preempted_for);
  share_release(target->holder);
  op_release(&target->machine->op);
}

static struct list *bucket_of(struct machine *machine, const char *key) {
  size_t hash = 0;
  for (; *key; key++) hash = (hash * 31 + (unsigned char)*key) % TARGET_BUCKETS;
  return &machine->buckets[hash];
}

struct target *target_find_or_add(struct machine *machine, const char *conversation) {
  struct list *bucket = bucket_of(machine, conversation);
  list_for_each (node, bucket) {
    struct target *target = container_of(node, struct target, in_bucket);
    if (strcmp(target->sandbox.conversation, conversation) == 0) return target;
  }
  static const struct op_type type = {.name = "target",
                                      .step = target_step,
                                      .abort = target_abort,
                                      .release = target_release,
                                      OP_STATE(struct target, transition, transition)};
  struct target *target = OP_NEW(machine->op.driver, &type, struct target);
  target->machine = machine;
  target->holder = share_of(machine, "");
  bool is_spare = strncmp(conversation, SPARE_KEY_PREFIX, strlen(SPARE_KEY_PREFIX)) == 0;
  target->spare = is_spare ? SPARE_UNWANTED : SPARE_NOT;
  target->last_used_ms = wall_clock_ms();
  (void)snprintf(target->sandbox.conversation, sizeof target->sandbox.conversation, "%s",
                 conversation);
  for (int request = 0; request < REQUEST_COUNT; request++) list_init(&target->requests[request]);
  list_init(&target->connections);
  list_append(&machine->targets, &target->in_machine);
  list_append(bucket, &target->in_bucket);
  op_hold(&machine->op);
  op_start(&target->op, NULL, NULL);
  return target;
}

struct op *target_request(struct target *target, enum target_request request) {
  if (target->admission) machine_reconsider(target->machine);
  return waiter_new(&target->op, &target->requests[request]);
}

struct op *target_claim_link(struct target *target, struct share *share,
                             const struct call_options *options) {
  struct op *op = target_request(target, REQUEST_LINK);
  container_of(op, struct waiter, op)->claim =
      (struct claim){.share = share,
                     .number = ++target->machine->claims,
                     .since_ms = uv_now(op->driver->loop),
                     .wait_ms = options->wait_ms,
                     .never_creates = options->never_creates};
  return op;
}

void target_touch(struct target *target) {
  target->last_use = ++target->machine->uses;
  target->last_used_ms = wall_clock_ms();
  target->not_before_ms = 0;
  target->kept_until_ms = uv_now(target->op.driver->loop) + KEPT_AFTER_USE_MS;
  bool is_report_due = target->last_used_ms > target->reported_used_ms + REPORT_USE_EVERY_MS;
  if (target->sandbox.state != SANDBOX_NONE && is_report_due) target_report(target);
}

/* Several calls fit in one millisecond. */
bool target_was_used_before(const struct target *target, const struct target *other) {
  return target->last_used_ms == other->last_used_ms ? target->last_use < other->last_use
                                                     : target->last_used_ms < other->last_used_ms;
}

void target_forget_sandbox(struct target *target) {
  struct sandbox *sandbox = &target->sandbox;
  cJSON_Delete(sandbox->access);
  sandbox->access = NULL;
  sandbox->id[0] = sandbox->stamp[0] = '\0';
  sandbox->state = SANDBOX_NONE;
  sandbox->has_restarted = false;
  target->is_unproven = false;
  target_report(target);
}

void target_move_sandbox(struct target *from, struct target *to) {
  struct sandbox *sandbox = &to->sandbox;
  memcpy(sandbox->id, from->sandbox.id, sizeof sandbox->id);
  memcpy(sandbox->stamp, from->sandbox.stamp, sizeof sandbox->stamp);
  sandbox->state = from->sandbox.state;
  cJSON_Delete(sandbox->access);
  sandbox->access = from->sandbox.access;
  from->sandbox.access = NULL;
  to->renewed_ms = from->renewed_ms;
  to->is_ahead_of_listing = to->machine->discovery == DISCOVERY_RUNNING;
  from->is_ahead_of_listing = to->is_ahead_of_listing;
  target_report(to);
  target_forget_sandbox(from);
  op_wake(&from->op);
  op_wake(&to->op);
}

/* A spare that is being taken is counted as its taker. */
bool target_takes_place(const struct target *target) {
  return (target->sandbox.state != SANDBOX_NONE || target->is_admitted) &&
         target->spare != SPARE_TAKEN && !target_is_replacement(target);
}

bool target_is_occupying(const struct target *target) {
  enum sandbox_state state = target->sandbox.state;
  return target->is_admitted || state == SANDBOX_RUNNING ||
         (state == SANDBOX_PAUSED && target->machine->provider->backend->stop);
}
