/* Sandboxes that are started ahead. Each is a target with a key that no conversation can have:
 *
 *   STARTING -> READY -> TAKEN -> its sandbox and link move to a conversation's target
 *      |__________|________|____> UNWANTED -> destroyed
 *
 * No arrow leads back, so none is used twice. Spares are not stored. One that a listing finds is
 * UNWANTED, since the process that made it may have begun to bind it. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "target/internal.h"

enum {
  REFILL_DELAY_MS = 500, /* leaves the service to the conversation that has just begun */
  WARM_UP_TIMEOUT_MS = 30 * 1000,
  FIRST_RETRY_MS = 1000,
  MAX_RETRY_MS = 60 * 1000,
  /* The service may finish a sandbox for an earlier process after this one's first listing. */
  FIRST_RELISTING_MS = 2000,
  LAST_RELISTING_MS = 128 * 1000,
  RELISTING_GROWTH = 4,
};

static const struct error unwanted = {FAIL_CANCELLED, "", "the spare is no longer wanted"};

struct pool {
  struct op op;
  struct machine *machine;
  bool is_drained, has_news;
  bool has_asked; /* for a listing or for room */
  uint64_t refill_at_ms, retry_at_ms, retry_delay_ms;
  uint64_t started_ms, relist_after_ms;
  size_t reported_ready;
  struct error failure; /* the last, until a spare is ready again */
};

static uint64_t now_of(const struct pool *self) {
  return uv_now(self->op.driver->loop);
}

/* Failures that come together, as when the service stops, count once. */
static void back_off(struct machine *machine, const struct error *failure) {
  struct pool *self = machine->pool;
  if (!self) return;
  if (failure) self->failure = *failure, self->has_news = true;
  if (now_of(self) < self->retry_at_ms) return;
  self->retry_delay_ms = self->retry_delay_ms ? 2 * self->retry_delay_ms : FIRST_RETRY_MS;
  if (self->retry_delay_ms > MAX_RETRY_MS) self->retry_delay_ms = MAX_RETRY_MS;
  self->retry_at_ms = now_of(self) + self->retry_delay_ms;
}

static void clear_failure(struct pool *self) {
  self->has_news |= self->failure.code != FAIL_NONE;
  self->failure.code = FAIL_NONE;
}

bool spare_is_ready(struct target *target) {
  return target->spare == SPARE_READY && target->transition == TRANSITION_NONE &&
         target_link(target);
}

static void on_removed(struct op *request, void *owner) {
  struct target *spare = owner;
  if (request->error.code) back_off(spare->machine, &request->error);
  machine_reconsider(spare->machine);
  op_release(&spare->op);
}

void spare_remove(struct target *spare) {
  spare->spare = SPARE_UNWANTED;
  waiters_settle(&spare->requests[REQUEST_LINK], &unwanted);
  if (!list_is_empty(&spare->requests[REQUEST_CLOSE])) return;
  op_hold(&spare->op);
  op_start(target_request(spare, REQUEST_CLOSE), on_removed, spare);
}

void spare_forget_if_bound(struct target *spare) {
  if (spare->sandbox.state == SANDBOX_NONE) return;
  list_for_each (node, &spare->machine->targets) {
    const struct target *other = container_of(node, struct target, in_machine);
    if (other->spare == SPARE_NOT && strcmp(other->sandbox.id, spare->sandbox.id) == 0) {
      target_forget_sandbox(spare);
      return;
    }
  }
}

struct target *spare_being_destroyed(struct machine *machine, const char *id) {
  list_for_each (node, &machine->targets) {
    struct target *spare = container_of(node, struct target, in_machine);
    if (spare->spare != SPARE_NOT && spare->transition == TRANSITION_DESTROY &&
        strcmp(spare->sandbox.id, id) == 0) {
      return spare;
    }
  }
  return NULL;
}

OP_STATES(start_state, START_LINK, START_WARM_UP);

struct starting {
  struct op op;
  enum start_state state;
  struct target *spare; /* held until `on_started` */
  cJSON *reply;
};

/* The runner's first recorded command starts a supervisor and indexes the workspace, so an empty
 * one goes first. It changes nothing and leaves no change set. A spare is of use even if it fails.
 */
static enum step starting_step(struct op *op) {
  static const char warm_up[] = "{\"method\":\"exec\",\"conversation\":\"-\",\"scriptBytes\":0,"
                                "\"timeoutMs\":10000,\"record\":{\"id\":\"spare\"}}";
  struct starting *self = container_of(op, struct starting, op);
  struct target *spare = self->spare;
  if (spare->spare != SPARE_STARTING || self->state == START_WARM_UP) return STEP_DONE;
  struct link *link = target_link(spare);
  if (!link) return STEP_DONE;
  self->state = START_WARM_UP;
  return op_try(op, link_query(link, warm_up, WARM_UP_TIMEOUT_MS, &self->reply));
}

static void starting_release(struct op *op) {
  cJSON_Delete(container_of(op, struct starting, op)->reply);
}

static void on_started(struct op *request, void *owner) {
  struct target *spare = owner;
  struct machine *machine = spare->machine;
  if (spare->spare == SPARE_STARTING) {
    spare->spare = request->error.code ? SPARE_UNWANTED : SPARE_READY;
    if (request->error.code) {
      back_off(machine, &request->error);
    } else if (machine->pool) {
      clear_failure(machine->pool);
    }
  }
  machine_reconsider(machine);
  op_release(&spare->op);
}

static void start_spare(struct pool *self) {
  char key[CONVERSATION_KEY_BYTES];
  (void)snprintf(key, sizeof key, SPARE_KEY_PREFIX "%016" PRIx64, random_number());
  struct target *spare = target_find_or_add(self->machine, key);
  spare->spare = SPARE_STARTING;
  spare->is_admitted = true;
  op_hold(&spare->op);
  static const struct op_type type = {.name = "spare.start",
                                      .step = starting_step,
                                      .release = starting_release,
                                      OP_STATE(struct starting, state, start_state)};
  struct starting *starting = OP_NEW(self->op.driver, &type, struct starting);
  starting->spare = spare;
  op_start(&starting->op, on_started, spare);
  /* Asked for now, or the target would end for want of work before `starting` has run. */
  op_await(&starting->op, target_request(spare, REQUEST_LINK));
}

struct target *find_dormant(struct machine *machine) {
  uint64_t now_ms = uv_now(machine->op.driver->loop);
  struct target *idlest = NULL;
  list_for_each (node, &machine->targets) {
    struct target *target = container_of(node, struct target, in_machine);
    bool is_dormant = target->is_paused_empty && target_is_occupying(target) &&
                      target_takes_place(target) && target->transition == TRANSITION_NONE &&
                      target->sandbox.active_callers == 0 && now_ms >= target->failed_until_ms &&
                      list_is_empty(&target->requests[REQUEST_ROOM]);
    if (is_dormant && (!idlest || target_was_used_before(target, idlest))) idlest = target;
  }
  return idlest;
}

struct stock {
  size_t spares, ready, starting, existing, occupying, queued;
};

/* Also removes the spares that are of no use. */
static struct stock take_stock(struct pool *self) {
  struct stock stock = {0};
  list_for_each (node, &self->machine->targets) {
    struct target *target = container_of(node, struct target, in_machine);
    if (target->spare == SPARE_READY && !target_link(target)) { /* it was stopped or removed */
      back_off(self->machine, NULL);
      spare_remove(target);
    }
    stock.queued += target->admission != NULL;
    stock.starting += target->spare == SPARE_STARTING;
    if (!target_takes_place(target)) continue;
    if (target->spare == SPARE_UNWANTED && now_of(self) >= self->retry_at_ms) spare_remove(target);
    stock.spares += target->spare != SPARE_NOT;
    stock.ready += target->spare == SPARE_READY;
    stock.existing++;
    stock.occupying += target_is_occupying(target);
  }
  return stock;
}

static void report(struct pool *self, const struct stock *stock, size_t wanted) {
  if (stock->spares == 0 && wanted == 0) clear_failure(self);
  if (stock->ready == self->reported_ready && !self->has_news) return;
  self->reported_ready = stock->ready;
  self->has_news = false;
  cJSON *event = cJSON_CreateObject();
  cJSON_AddStringToObject(event, "type", "spares");
  cJSON_AddNumberToObject(event, "ready", (double)stock->ready);
  if (self->failure.code) cJSON_AddStringToObject(event, "failure", self->failure.message);
  machine_emit(self->machine, event);
}

static enum step wait_until(struct pool *self, uint64_t at_ms) {
  op_wake_after(&self->op, at_ms - now_of(self));
  return STEP_WAIT;
}

static enum step list_sandboxes(struct pool *self) {
  while (self->relist_after_ms <= now_of(self) - self->started_ms) {
    self->relist_after_ms *= RELISTING_GROWTH;
  }
  self->has_asked = true;
  return op_try(&self->op, machine_discover(self->machine));
}

static enum step pool_step(struct op *op) {
  struct pool *self = container_of(op, struct pool, op);
  struct machine *machine = self->machine;
  const struct lifecycle *limits = &machine->lifecycle;
  if (self->has_asked && op->child_error.code) back_off(machine, &op->child_error);
  /* A listing can succeed and stay in doubt, for as long as a call waits for a slot. */
  if (self->has_asked && machine->discovery == DISCOVERY_FAILED) back_off(machine, NULL);
  self->has_asked = false;
  size_t wanted = self->is_drained ? 0 : limits->spares;
  struct stock stock = take_stock(self);
  report(self, &stock, wanted);

  uint64_t now_ms = now_of(self);
  if (now_ms < self->retry_at_ms) return wait_until(self, self->retry_at_ms);
  if (wanted == 0 || machine_is_listing(machine)) return STEP_WAIT;
  bool relists = self->relist_after_ms <= LAST_RELISTING_MS;
  uint64_t relist_at_ms = self->started_ms + self->relist_after_ms;
  if (machine->discovery == DISCOVERY_FAILED || (relists && now_ms >= relist_at_ms)) {
    return list_sandboxes(self);
  }
  /* One at a time, and only into room that nobody waits for or would miss. */
  if (stock.spares < wanted && !stock.starting && !stock.queued &&
      stock.existing < limits->max_sandboxes) {
    if (now_ms < self->refill_at_ms) return wait_until(self, self->refill_at_ms);
    struct op *verification = machine_verify(machine);
    if (verification) {
      self->has_asked = true;
      return op_try(op, verification);
    }
    struct target *dormant = NULL;
    if (stock.occupying < limits->max_running) {
      start_spare(self);
    } else if ((dormant = find_dormant(machine))) {
      self->has_asked = true;
      return op_try(op, target_request(dormant, REQUEST_ROOM));
    }
  }
  return relists ? wait_until(self, relist_at_ms) : STEP_WAIT;
}

static void pool_abort(struct op *op) {
  struct machine *machine = container_of(op, struct pool, op)->machine;
  machine->pool = NULL;
  op_release(&machine->op);
}

struct op *pool_op(struct pool *self) {
  return &self->op;
}

void pool_start(struct machine *machine) {
  static const struct op_type type = {
      .name = "machine.spares", .step = pool_step, .abort = pool_abort};
  struct pool *self = OP_NEW(machine->op.driver, &type, struct pool);
  self->machine = machine;
  self->started_ms = now_of(self);
  self->relist_after_ms = FIRST_RELISTING_MS;
  machine->pool = self;
  op_hold(&machine->op);
  op_start(&self->op, NULL, NULL);
}

void pool_empty(struct machine *machine, bool refills) {
  struct pool *self = machine->pool;
  if (!self) return;
  self->is_drained = !refills;
  self->retry_at_ms = self->retry_delay_ms = 0;
  list_for_each (node, &machine->targets) {
    struct target *target = container_of(node, struct target, in_machine);
    if (target->spare == SPARE_STARTING || target->spare == SPARE_READY) spare_remove(target);
  }
  op_wake(&self->op);
}

void pool_note_demand(struct machine *machine) {
  struct pool *self = machine->pool;
  if (!self) return;
  self->is_drained = false;
  self->refill_at_ms = now_of(self) + REFILL_DELAY_MS;
  op_wake(&self->op);
}

OP_STATES(take_state, TAKE_NEW, TAKE_BIND, TAKE_REMOVE);

struct taking {
  struct op op;
  enum take_state state;
  struct target *target, *spare; /* the spare is held */
};

static enum step after_binding(struct taking *self) {
  struct target *spare = self->spare;
  struct machine *machine = spare->machine;
  const struct error *failure = &self->op.child_error;
  spare->spare = SPARE_UNWANTED;
  machine_reconsider(machine);
  /* A detach reaches this op later than its target, which would never close the link. */
  bool can_move =
      target_link(spare) && !op_is_finished(&self->target->op) && !self->target->own_hello;
  if (!failure->code && can_move) {
    if (machine->pool) machine->pool->retry_delay_ms = 0;
    target_move_sandbox(spare, self->target);
    target_move_link(spare, self->target);
    return STEP_DONE;
  }
  if (failure->code) back_off(machine, failure);
  /* It may have the conversation's name by now, which a new sandbox needs. */
  self->state = TAKE_REMOVE;
  return op_try(&self->op, target_request(spare, REQUEST_CLOSE));
}

static enum step taking_step(struct op *op) {
  struct taking *self = container_of(op, struct taking, op);
  struct provider *provider = self->target->provider;
  switch (self->state) {
  case TAKE_NEW:
    self->state = TAKE_BIND;
    return op_try(op, provider->backend->bind(provider, &self->spare->sandbox,
                                              self->target->sandbox.conversation));
  case TAKE_BIND: return after_binding(self);
  case TAKE_REMOVE: break;
  }
  return STEP_DONE;
}

static void taking_release(struct op *op) {
  op_release(&container_of(op, struct taking, op)->spare->op);
}

struct op *target_take_spare(struct target *target, struct target *spare) {
  static const struct op_type type = {.name = "target.take-spare",
                                      .step = taking_step,
                                      .release = taking_release,
                                      OP_STATE(struct taking, state, take_state)};
  struct taking *self = OP_NEW(target->op.driver, &type, struct taking);
  self->target = target;
  self->spare = spare;
  spare->spare = SPARE_TAKEN;
  op_hold(&spare->op);
  return &self->op;
}
