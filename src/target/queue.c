/* Who gets the `maxRunning` slots. Each round goes through the calls that wait for one, in fair
 * order, and does the first of these that it can for each:
 *
 *   1. gives it a spare, or a free slot;
 *   2. lets it wait for a slot that is being vacated, or removes a spare, or in its place
 *      stops a dormant sandbox, whose slot the next spare would take anyway;
 *   3. preempts a sandbox, once it is clear that none is idle;
 *   4. asks the longest idle sandbox to stop, which that refuses if it has a job.
 *
 * Nothing is promised from one round to the next, so a freed slot goes to whoever is first then. */
#include <stdlib.h>

#include "core/memory.h"
#include "target/internal.h"

enum {
  /* Commands that are about to end get this long. */
  PREEMPT_AFTER_MS = 2000,
  /* Sandboxes that are slow to tell of their jobs get this long. */
  INSIST_AFTER_MS = 10 * 1000,
  /* Between two tool calls, a user with priority keeps a slot that may have cost someone a job. */
  KEPT_FOR_PRIORITY_MS = 10 * 1000,
  LOOK_AGAIN_MS = 100,
};

struct queue {
  struct op op;
  struct machine *machine;
  uint64_t rounds;
};

/* The slots as this round has dealt them so far. */
struct round {
  struct machine *machine;
  uint64_t number, now_ms;
  long long free_slots, free_places; /* below 0 after a limit was lowered */
  long long vacating;                /* will be free soon */
  size_t asked;                      /* may be */
  size_t maybe_idle;                 /* have no call, and are not known to have a job */
};

static bool is_asked(const struct target *target) {
  return !list_is_empty(&target->requests[REQUEST_ROOM]);
}

/* A spare that is being started will be taken or removed. */
static bool is_vacating(const struct target *target) {
  return target->spare == SPARE_STARTING || target->is_preempted || target->is_stopping ||
         (is_asked(target) && target->is_paused_empty && target->sandbox.active_callers == 0) ||
         !list_is_empty(&target->requests[REQUEST_CLOSE]);
}

static bool is_conversation_slot(const struct target *target) {
  return target->spare == SPARE_NOT && target_takes_place(target) && target_is_occupying(target) &&
         !is_vacating(target);
}

/* Anyone can have a paused sandbox's slot at once, so it counts against nobody. */
static bool is_held(const struct target *target) {
  return target->is_admitted || target->sandbox.state == SANDBOX_RUNNING;
}

static struct round begin_round(struct queue *self) {
  struct machine *machine = self->machine;
  struct round round = {.machine = machine,
                        .number = ++self->rounds,
                        .now_ms = uv_now(self->op.driver->loop),
                        .free_slots = (long long)machine->lifecycle.max_running,
                        .free_places = (long long)machine->lifecycle.max_sandboxes};
  list_for_each (node, &machine->shares) {
    struct share *share = container_of(node, struct share, in_machine);
    share->held = share->asked = 0;
  }
  list_for_each (node, &machine->targets) {
    struct target *target = container_of(node, struct target, in_machine);
    if (!target_takes_place(target)) continue;
    round.free_places--;
    if (!target_is_occupying(target)) continue;
    round.free_slots--;
    round.vacating += is_vacating(target);
    if (!is_conversation_slot(target)) continue;
    round.asked += is_asked(target);
    round.maybe_idle += target->sandbox.active_callers == 0 && !target->has_refused_room;
    if (!is_held(target)) continue;
    target->holder->held++;
    target->holder->asked += is_asked(target);
  }
  return round;
}

static size_t fair_share(const struct round *round) {
  size_t half = round->machine->lifecycle.max_running / 2;
  return half > 0 ? half : 1;
}

static bool is_limited(const struct share *share) {
  return share->user[0] && !share->has_priority;
}

static bool has_used_share(const struct round *round, const struct share *share) {
  return is_limited(share) && share->held >= fair_share(round);
}

static bool comes_before(const struct round *round, const struct claim *a, const struct claim *b) {
  if (a->share->has_priority != b->share->has_priority) return a->share->has_priority;
  bool is_a_over = has_used_share(round, a->share), is_b_over = has_used_share(round, b->share);
  if (is_a_over != is_b_over) return is_b_over;
  if (a->share->held != b->share->held) return a->share->held < b->share->held;
  return a->number < b->number;
}

/* The first call of those whose targets have not had their turn in this round. */
static const struct claim *next_claim(const struct round *round, struct target **claimant) {
  const struct claim *first = NULL;
  list_for_each (node, &round->machine->targets) {
    struct target *target = container_of(node, struct target, in_machine);
    if (!target->admission || target->last_round == round->number) continue;
    list_for_each (entry, &target->requests[REQUEST_LINK]) {
      const struct waiter *waiter = container_of(entry, struct waiter, node);
      if (op_is_finished(&waiter->op)) continue;
      if (first && !comes_before(round, &waiter->claim, first)) continue;
      first = &waiter->claim;
      *claimant = target;
    }
  }
  return first;
}

static struct target *find_ready_spare(const struct round *round) {
  list_for_each (node, &round->machine->targets) {
    struct target *target = container_of(node, struct target, in_machine);
    if (spare_is_ready(target)) return target;
  }
  return NULL;
}

static bool is_idler(const struct target *a, const struct target *b) {
  if (a->has_refused_room != b->has_refused_room) return b->has_refused_room;
  return a->has_refused_room ? a->kept_until_ms < b->kept_until_ms : target_was_used_before(a, b);
}

/* Someone who has used their share can only exchange one of their own. */
static struct target *find_idle(const struct round *round, const struct share *taker) {
  bool must_be_own = has_used_share(round, taker);
  struct target *idlest = NULL;
  list_for_each (node, &round->machine->targets) {
    struct target *other = container_of(node, struct target, in_machine);
    bool outranks = other->holder->has_priority && !taker->has_priority;
    bool may_be_asked =
        is_conversation_slot(other) && !is_asked(other) && other->sandbox.active_callers == 0 &&
        !other->is_admitted &&
        round->now_ms >= other->kept_until_ms + (outranks ? KEPT_FOR_PRIORITY_MS : 0);
    if (!may_be_asked || (must_be_own && (other->holder != taker || !is_held(other)))) continue;
    if (!idlest || is_idler(other, idlest)) idlest = other;
  }
  return idlest;
}

/* Priority takes from anyone without it. Among equals, someone who has no slot takes from someone
 * who has several, and cuts a call short only if they have more than their share. */
static bool may_preempt(const struct round *round, const struct share *taker,
                        const struct target *other) {
  const struct share *holder = other->holder;
  if (taker->has_priority != holder->has_priority) return taker->has_priority;
  if (!taker->user[0] || !holder->user[0] || taker->held > 0 || holder->held < 2) return false;
  return other->sandbox.active_callers == 0 || holder->held > fair_share(round);
}

static bool is_better_victim(const struct target *a, const struct target *b) {
  if (a->holder->has_priority != b->holder->has_priority) return b->holder->has_priority;
  if (is_limited(a->holder) != is_limited(b->holder)) return is_limited(a->holder);
  if (a->holder->held != b->holder->held) return a->holder->held > b->holder->held;
  bool is_a_called = a->sandbox.active_callers > 0, is_b_called = b->sandbox.active_callers > 0;
  return is_a_called != is_b_called ? is_b_called : target_was_used_before(a, b);
}

static struct target *find_victim(const struct round *round, const struct claim *claim) {
  uint64_t waited_ms = round->now_ms - claim->since_ms;
  if (waited_ms < (round->maybe_idle > 0 ? INSIST_AFTER_MS : PREEMPT_AFTER_MS)) return NULL;
  struct target *victim = NULL;
  list_for_each (node, &round->machine->targets) {
    struct target *other = container_of(node, struct target, in_machine);
    bool is_candidate = is_conversation_slot(other) && is_held(other) && !other->is_admitted &&
                        round->now_ms >= other->failed_until_ms &&
                        may_preempt(round, claim->share, other);
    if (is_candidate && (!victim || is_better_victim(other, victim))) victim = other;
  }
  return victim;
}

static bool ask_for_room(struct target *other) {
  if (other) op_start(target_request(other, REQUEST_ROOM), NULL, NULL);
  return other != NULL;
}

/* Whether a slot may come of it. */
static bool make_room(struct round *round, const struct claim *claim) {
  if (round->vacating > 0 && round->free_slots + round->vacating > 0) {
    round->vacating--;
    return true;
  }
  struct target *spare = find_ready_spare(round);
  if (spare) {
    if (!ask_for_room(find_dormant(round->machine))) spare_remove(spare);
    return true;
  }
  struct target *victim = find_victim(round, claim);
  if (victim) {
    victim->is_preempted = true;
    free(victim->preempted_for);
    victim->preempted_for = string_copy(claim->share->user);
    victim->holder->held--;
    return ask_for_room(victim);
  }
  if (round->asked == 0) return ask_for_room(find_idle(round, claim->share));
  round->asked--;
  return true;
}

/* False if nothing can be done for later claims either. */
static bool serve(struct round *round, struct target *target, const struct claim *claim) {
  struct share *share = claim->share;
  if (has_used_share(round, share)) {
    if (share->asked > 0) {
      share->asked--;
    } else {
      ask_for_room(find_idle(round, share));
    }
    return true;
  }
  bool is_new = target->sandbox.state == SANDBOX_NONE;
  struct target *spare = is_new ? find_ready_spare(round) : NULL;
  if (spare) {
    target_grant_slot(target, share, spare);
  } else if (round->free_slots <= 0) {
    if (!make_room(round, claim)) return !share->user[0];
  } else if (!is_new || round->free_places > 0) { /* or else the last place is a spare's */
    round->free_slots--;
    round->free_places -= is_new;
    target_grant_slot(target, share, NULL);
  }
  share->held++;
  return true;
}

static void refuse(const struct round *round, struct waiter *waiter) {
  const struct share *share = waiter->claim.share;
  double seconds = (double)waiter->claim.wait_ms / 1000;
  if (has_used_share(round, share)) {
    op_fail(&waiter->op, FAIL_LIMIT, "sandbox.share-used",
            "start a sandbox: one user may run %zu at once, and this user's stayed busy for %g s; "
            "end a job in one of their other conversations",
            fair_share(round), seconds);
  } else {
    op_fail(&waiter->op, FAIL_LIMIT, "sandbox.all-busy",
            "start a sandbox: the machine runs its limit of %zu (maxRunning), and none became free "
            "in %g s",
            round->machine->lifecycle.max_running, seconds);
  }
}

/* Whether the target still waits, once its overdue calls are refused. One that has other things to
 * do leaves, and comes back with the same claims. */
static bool stays(const struct round *round, struct target *target) {
  bool has_claim = false;
  list_for_each (entry, &target->requests[REQUEST_LINK]) {
    struct waiter *waiter = container_of(entry, struct waiter, node);
    const struct claim *claim = &waiter->claim;
    if (claim->is_queued && round->now_ms >= claim->since_ms + claim->wait_ms)
      refuse(round, waiter);
    waiter->claim.is_queued = true;
    has_claim |= !op_is_finished(&waiter->op);
  }
  if (!list_is_empty(&target->requests[REQUEST_CLOSE])) {
    waiters_settle(&target->requests[REQUEST_LINK], &machine_closed);
  }
  for (int request = 0; request < REQUEST_COUNT; request++) {
    if (request != REQUEST_LINK && !list_is_empty(&target->requests[request])) return false;
  }
  return has_claim && target->provider == round->machine->provider;
}

static enum step queue_step(struct op *op) {
  struct queue *self = container_of(op, struct queue, op);
  struct machine *machine = self->machine;
  if (machine->queued == 0) return STEP_WAIT;
  struct round round = begin_round(self);
  list_for_each (node, &machine->targets) {
    struct target *target = container_of(node, struct target, in_machine);
    if (target->admission && !stays(&round, target)) target_leave_queue(target);
  }
  struct target *target = NULL;
  for (const struct claim *claim; (claim = next_claim(&round, &target));) {
    target->last_round = round.number;
    if (!serve(&round, target, claim)) break;
  }
  if (machine->queued > 0) op_wake_after(op, LOOK_AGAIN_MS);
  return STEP_WAIT;
}

static void queue_abort(struct op *op) {
  struct machine *machine = container_of(op, struct queue, op)->machine;
  machine->queue = NULL;
  op_release(&machine->op);
}

void queue_start(struct machine *machine) {
  static const struct op_type type = {
      .name = "machine.queue", .step = queue_step, .abort = queue_abort};
  struct queue *self = OP_NEW(machine->op.driver, &type, struct queue);
  self->machine = machine;
  machine->queue = &self->op;
  op_hold(&machine->op);
  op_start(&self->op, NULL, NULL);
}
