/* One struct for each user who holds a slot or has a call, so that counting compares no names. */
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "target/internal.h"

struct share *share_of(struct machine *machine, const char *user) {
  list_for_each (node, &machine->shares) {
    struct share *share = container_of(node, struct share, in_machine);
    if (strcmp(share->user, user) != 0) continue;
    share->references++;
    return share;
  }
  struct share *share = memory_alloc(sizeof *share);
  share->user = string_copy(user);
  share->references = 1;
  list_append(&machine->shares, &share->in_machine);
  return share;
}

void share_release(struct share *share) {
  if (--share->references > 0) return;
  list_remove(&share->in_machine);
  free(share->user);
  free(share);
}

void target_set_holder(struct target *target, struct share *share) {
  share->references++;
  share_release(target->holder);
  target->holder = share;
}
