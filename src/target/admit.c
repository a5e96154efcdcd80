/* Whether a sandbox may be used: the quotas, which one is stopped to make room, and its privileges.
 */
#include <string.h>

#include "target/internal.h"

struct admission {
  struct op op;
  struct target *target;
  uint64_t search;
  size_t evictions_left;
};

struct usage {
  size_t existing, owned, occupying;
  struct target *longest_idle;
};

static bool can_give_way(const struct target *other, uint64_t search) {
  return other->sandbox.active_callers == 0 && other->transition != TRANSITION_OPEN &&
         other->transition != TRANSITION_EVICT && list_is_empty(&other->requests[REQUEST_ROOM]) &&
         other->spared_in_search != search;
}

static struct usage count_others(const struct admission *self) {
  const char *owner = self->target->quota_owner;
  struct usage usage = {0};
  list_for_each (node, &self->target->machine->targets) {
    struct target *other = container_of(node, struct target, in_machine);
    if (other == self->target || (other->sandbox.state == SANDBOX_NONE && !other->is_admitted)) {
      continue;
    }
    if (target_is_replacement(other)) continue;
    usage.existing++;
    if (owner && other->quota_owner && strcmp(owner, other->quota_owner) == 0) usage.owned++;
    if (!target_is_occupying(other)) continue;
    usage.occupying++;
    if (can_give_way(other, self->search) &&
        (!usage.longest_idle || other->last_used_ms < usage.longest_idle->last_used_ms)) {
      usage.longest_idle = other;
    }
  }
  return usage;
}

static enum step admission_step(struct op *op) {
  struct admission *self = container_of(op, struct admission, op);
  struct target *target = self->target;
  const struct lifecycle *limits = &target->machine->lifecycle;
  if (target_is_replacement(target)) return STEP_DONE;
  struct usage others = count_others(self);
  bool is_new = target->sandbox.state == SANDBOX_NONE;
  if (is_new && others.existing >= limits->max_sandboxes) {
    return op_fail(op, FAIL_LIMIT, "sandbox.too-many",
                   "make a sandbox: the machine has its limit of %zu (maxSandboxes)",
                   limits->max_sandboxes);
  }
  if (is_new && others.owned >= limits->max_per_owner) {
    return op_fail(op, FAIL_LIMIT, "sandbox.too-many-for-user",
                   "make a sandbox: this user has started %zu, the limit for one user",
                   limits->max_per_owner);
  }
  if (target_is_occupying(target) || others.occupying < limits->max_running) {
    target->is_admitted = true;
    return STEP_DONE;
  }
  if (!others.longest_idle || self->evictions_left == 0) {
    return op_fail(op, FAIL_LIMIT, "sandbox.all-busy",
                   "start a sandbox: the machine runs its limit of %zu (maxRunning), and none "
                   "is idle",
                   limits->max_running);
  }
  self->evictions_left--;
  others.longest_idle->spared_in_search = self->search;
  return op_try(op, target_request(others.longest_idle, REQUEST_ROOM));
}

struct op *target_admit(struct target *target) {
  static const struct op_type type = {.name = "target.admit", .step = admission_step};
  struct admission *self = OP_NEW(target->op.driver, &type, struct admission);
  self->target = target;
  self->search = ++target->machine->last_search;
  /* Searches that run at once overwrite each other's marks, so each is bounded as well. */
  self->evictions_left = 2 * count_others(self).occupying + 2;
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
