/* The sandbox that a rebuild makes is a target of its own, with the key "<conversation>_r<time>",
 * until it moves into the conversation's target. It is labelled with that key for life, since E2B
 * cannot change a label. So of several sandboxes that one conversation's labels find, the one on
 * record counts, or else the oldest. js/service/rebuild/ copies the files, and removes the rest. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "target/internal.h"

enum { LOOK_AGAIN_MS = 20 };

/* In a conversation's own key, two hexadecimal digits follow each "_". */
static size_t conversation_length(const char *key) {
  const char *mark = strstr(key, "_r");
  return mark ? (size_t)(mark - key) : strlen(key);
}

bool target_is_replacement(const struct target *target) {
  const char *key = target->sandbox.conversation;
  return key[conversation_length(key)] != '\0';
}

bool target_serves(const struct target *target, const char *key) {
  const char *own = target->sandbox.conversation;
  size_t length = conversation_length(own);
  return strcmp(own, key) == 0 || (strlen(key) == length && strncmp(own, key, length) == 0);
}

static struct target *target_of_conversation(struct machine *machine, const char *key) {
  char conversation[CONVERSATION_KEY_BYTES];
  (void)snprintf(conversation, sizeof conversation, "%.*s", (int)conversation_length(key), key);
  return target_find_or_add(machine, conversation);
}

/* The one with this key, or the oldest of this conversation. */
static struct target *find_replacement(struct machine *machine, const char *key) {
  struct target *oldest = NULL;
  list_for_each (node, &machine->targets) {
    struct target *other = container_of(node, struct target, in_machine);
    bool is_candidate = other->sandbox.state != SANDBOX_NONE && target_is_replacement(other) &&
                        target_serves(other, key) && list_is_empty(&other->requests[REQUEST_CLOSE]);
    if (!is_candidate) continue;
    if (!oldest || strcmp(other->sandbox.conversation, oldest->sandbox.conversation) < 0) {
      oldest = other;
    }
  }
  return oldest;
}

static int compare_keys(const void *a, const void *b) {
  return strcmp(((const struct sandbox *)a)->conversation,
                ((const struct sandbox *)b)->conversation);
}

void sandboxes_sort_oldest_first(struct sandbox_list *list) {
  if (list->count) qsort(list->items, list->count, sizeof *list->items, compare_keys);
}

void sandbox_resolve_key(struct machine *machine, struct sandbox *found) {
  size_t length = conversation_length(found->conversation);
  if (!found->conversation[length]) return;
  const struct sandbox *known = &target_of_conversation(machine, found->conversation)->sandbox;
  bool is_in_use = known->state == SANDBOX_NONE ? !find_replacement(machine, found->conversation)
                                                : strcmp(known->id, found->id) == 0;
  if (is_in_use) found->conversation[length] = '\0';
}

OP_STATES(replace_state, REPLACE_NEW, REPLACE_DISCOVER, REPLACE_DESTROY);

struct replacing {
  struct op op;
  struct target *target; /* the conversation's, which is kept as by a caller */
  char *key;
  cJSON *kept; /* from the old sandbox's record, or NULL */
  enum replace_state state;
};

static enum step move_in(struct replacing *self) {
  struct target *target = self->target;
  struct target *replacement = find_replacement(target->machine, self->key);
  if (!replacement || target->sandbox.state != SANDBOX_NONE) return STEP_DONE;
  if (replacement->transition != TRANSITION_NONE) {
    return op_await(&self->op, op_sleep(self->op.driver, LOOK_AGAIN_MS));
  }
  if (self->kept) {
    const char *owner = json_string(self->kept, "owner", "");
    free(target->quota_owner);
    target->quota_owner = *owner ? string_copy(owner) : NULL;
    target->last_used_ms = json_uint(self->kept, "lastUsedAt", target->last_used_ms);
  }
  static const struct error moved = {FAIL_CANCELLED, "link.retired", "the sandbox was rebuilt"};
  target_disconnect(replacement, &moved);
  target_move_sandbox(replacement, target);
  /* JS has the new record by the time that it hears of the end. */
  return op_await(&self->op, op_sleep(self->op.driver, 0));
}

static enum step replacing_step(struct op *op) {
  struct replacing *self = container_of(op, struct replacing, op);
  struct machine *machine = self->target->machine;
  /* A detached machine has let go of its targets, so finding none would prove nothing. */
  if (machine->op.error.code) {
    op_cancel(op, &machine->op.error);
    return STEP_DONE;
  }
  if (self->state == REPLACE_DESTROY) return move_in(self);
  if (find_replacement(machine, self->key)) {
    self->state = REPLACE_DESTROY;
    return op_await(op, target_request(self->target, REQUEST_CLOSE));
  }
  if (self->state == REPLACE_DISCOVER) return STEP_DONE;
  self->state = REPLACE_DISCOVER;
  return op_await(op, machine_discover(machine));
}

static void replacing_abort(struct op *op) {
  struct target *target = container_of(op, struct replacing, op)->target;
  target->callers--;
  op_release(&target->op);
}

static void replacing_release(struct op *op) {
  struct replacing *self = container_of(op, struct replacing, op);
  free(self->key);
  cJSON_Delete(self->kept);
}

static struct replacing *replacing_new(struct target *target, const char *key) {
  static const struct op_type type = {.name = "target.replace",
                                      .step = replacing_step,
                                      .abort = replacing_abort,
                                      .release = replacing_release,
                                      OP_STATE(struct replacing, state, replace_state)};
  struct replacing *self = OP_NEW(target->op.driver, &type, struct replacing);
  self->target = target;
  self->key = string_copy(key);
  op_hold(&target->op);
  target->callers++;
  return self;
}

struct op *machine_replace(struct machine *machine, const cJSON *replacement) {
  const char *key = json_string(replacement, "key", "");
  struct replacing *self = replacing_new(target_of_conversation(machine, key), key);
  self->kept = cJSON_Duplicate(replacement, true);
  return &self->op;
}

struct op *target_inherit(struct target *target) {
  const char *key = target->sandbox.conversation;
  /* A close that is waiting may be the replacement's own, and must not destroy it. */
  bool can_inherit = target->sandbox.state == SANDBOX_NONE && !target_is_replacement(target) &&
                     list_is_empty(&target->requests[REQUEST_CLOSE]);
  if (!can_inherit || !find_replacement(target->machine, key)) return NULL;
  struct replacing *self = replacing_new(target, key);
  self->state = REPLACE_DESTROY;
  return &self->op;
}

void machine_set_hello(struct machine *machine, const char *conversation, const char *hello) {
  struct target *target = target_find_or_add(machine, conversation);
  if (!hello && !target->own_hello) return;
  free(target->own_hello);
  target->own_hello = string_copy(hello);
  target->hello_version++;
  target_retire_link(target);
}
