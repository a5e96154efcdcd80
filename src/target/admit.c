/* Whether a sandbox may be used: the quotas, the wait for a slot, and its privileges. */
#include <string.h>

#include "target/internal.h"

struct admission {
  struct op op;
  struct target *target;
  bool has_queued;
};

/* Those in the queue count, so that it is bounded too. Spares give way, so they do not. */
static bool is_within_quotas(struct admission *self) {
  const char *owner = self->target->quota_owner;
  const struct lifecycle *limits = &self->target->machine->lifecycle;
  size_t existing = 0, owned = 0;
  list_for_each (node, &self->target->machine->targets) {
    const struct target *other = container_of(node, struct target, in_machine);
    if (other == self->target || other->spare != SPARE_NOT) continue;
    if (!target_takes_place(other) && !other->admission) continue;
    existing++;
    owned += owner && other->quota_owner && strcmp(owner, other->quota_owner) == 0;
  }
  if (existing >= limits->max_sandboxes) {
    op_fail(&self->op, FAIL_LIMIT, "sandbox.too-many",
            "make a sandbox: the machine has its limit of %zu (maxSandboxes)",
            limits->max_sandboxes);
  } else if (owned >= limits->max_per_owner) {
    op_fail(&self->op, FAIL_LIMIT, "sandbox.too-many-for-user",
            "make a sandbox: this user has started %zu, the limit for one user",
            limits->max_per_owner);
  }
  return !self->op.error.code;
}

static enum step admission_step(struct op *op) {
  struct admission *self = container_of(op, struct admission, op);
  struct target *target = self->target;
  if (self->has_queued) return target->admission ? STEP_WAIT : STEP_DONE;
  bool is_exempt = target->spare != SPARE_NOT || target_is_replacement(target);
  if (!is_exempt && target->sandbox.state == SANDBOX_NONE && !is_within_quotas(self)) {
    return STEP_DONE;
  }
  if (is_exempt || target_is_occupying(target)) {
    target->is_admitted = true;
    return STEP_DONE;
  }
  self->has_queued = true;
  target->admission = op;
  target->machine->queued++;
  machine_reconsider(target->machine);
  return STEP_WAIT;
}

void target_leave_queue(struct target *target) {
  if (!target->admission) return;
  op_wake(target->admission);
  target->admission = NULL;
  target->machine->queued--;
}

void target_grant_slot(struct target *target, struct share *share, struct target *spare) {
  if (spare) op_await(target->admission, target_take_spare(target, spare));
  target->is_admitted = true;
  target_set_holder(target, share);
  target_leave_queue(target);
  pool_note_demand(target->machine);
}

static void admission_abort(struct op *op) {
  target_leave_queue(container_of(op, struct admission, op)->target);
}

struct op *target_admit(struct target *target) {
  static const struct op_type type = {
      .name = "target.admit", .step = admission_step, .abort = admission_abort};
  struct admission *self = OP_NEW(target->op.driver, &type, struct admission);
  self->target = target;
  return &self->op;
}

/* A stamp says which settings a sandbox was made from, and is kept in its labels. It is a run of
 * 8-character hashes: first that of all those settings, then one for each privilege, such as a
 * mount or the network. js/service/addon-settings.js makes it. */
enum { HASH_LENGTH = 8 };

static bool has_privilege(const char *stamp, const char *hash) {
  size_t length = strlen(stamp);
  for (size_t at = HASH_LENGTH; at + HASH_LENGTH <= length; at += HASH_LENGTH) {
    if (strncmp(stamp + at, hash, HASH_LENGTH) == 0) return true;
  }
  return false;
}

bool stamp_is_within(const char *stamp, const char *allowed) {
  size_t length = strlen(stamp);
  for (size_t at = HASH_LENGTH; at < length; at += HASH_LENGTH) {
    if (!has_privilege(allowed, stamp + at)) return false;
  }
  return true;
}
