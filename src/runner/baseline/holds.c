#include "runner/baseline/holds.h"

#include <errno.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>

#include "runner/disk/os/file.h"
#include "runner/os/descriptors.h"

enum { MAX_NAMED = 20 * 1000 }; /* clones or links, each of which takes time to make */

static atomic_size_t all_open;

struct hold_name {
  char text[16];
};

static struct hold_name name_of(uint32_t number) {
  struct hold_name name;
  snprintf(name.text, sizeof name.text, "%" PRIu32, number);
  return name;
}

size_t holds_spare_descriptors(void) {
  size_t limit = descriptors_for_holding();
  return limit - size_min(limit, atomic_load(&all_open));
}

static bool set_hold(struct node *node, enum hold_kind kind, uint32_t hold, size_t *count) {
  node->contents.hold_kind = (uint8_t)kind;
  node->contents.hold = hold;
  ++*count;
  return true;
}

static bool hold_clone(struct holds *holds, struct node *node, handle file) {
  if (holds->folder == NO_HANDLE || holds->cannot_clone || holds->clone_count >= MAX_NAMED)
    return false;
  struct hold_name name = name_of(++holds->last_number);
  int problem = file_clone(file, holds->folder, name.text);
  /* Btrfs refuses some files alone, with EINVAL. */
  if (problem && problem != EINVAL && !node->parent->is_in_mount) holds->cannot_clone = true;
  if (problem) return false;
  struct entry now;
  if (!handle_stat(file, &now) && entry_is_unwritten(&now, &node->entry))
    return set_hold(node, HOLD_CLONE, holds->last_number, &holds->clone_count);
  (void)file_remove(holds->folder, name.text);
  return false;
}

static bool hold_open(struct holds *holds, struct node *node, handle *file) {
  if (holds_spare_descriptors() == 0) return false;
  atomic_fetch_add(&all_open, 1);
  set_hold(node, HOLD_OPEN, (uint32_t)*file, &holds->open_count);
  *file = NO_HANDLE;
  return true;
}

static bool may_link(const struct holds *holds, unsigned ways) {
  return (ways & MAY_LINK) && holds->folder != NO_HANDLE && holds->link_count < MAX_NAMED;
}

static bool hold_link(struct holds *holds, struct cursor *cursor, struct node *node) {
  struct hold_name name = name_of(++holds->last_number);
  return !hard_link_make(cursor_parent(cursor, node), node->name, holds->folder, name.text) &&
         set_hold(node, HOLD_LINK, holds->last_number, &holds->link_count);
}

void holds_add(struct holds *holds, struct cursor *cursor, struct node *node, unsigned ways) {
  node->contents.loss = LOSS_TOO_LARGE;
  if (holds->cannot_clone) ways &= ~(unsigned)MAY_CLONE;
  if (!(ways & (MAY_CLONE | MAY_OPEN)) && !may_link(holds, ways)) return;
  handle file;
  int problem = cursor_open_file(cursor, node, &file);
  if (problem) {
    node->contents.loss =
        problem == EACCES || problem == EPERM ? LOSS_UNREADABLE : LOSS_NO_BASELINE;
    return;
  }
  (void)(((ways & MAY_CLONE) && hold_clone(holds, node, file)) ||
         ((ways & MAY_OPEN) && hold_open(holds, node, &file)) ||
         (may_link(holds, ways) && hold_link(holds, cursor, node)));
  handle_close(&file);
}

void holds_release(struct holds *holds, struct node *node) {
  if (node->entry.type != ENTRY_FILE) return;
  uint32_t hold = node->contents.hold;
  switch (node->contents.hold_kind) {
  case HOLD_OPEN:
    handle_close(&(handle){(handle)hold});
    atomic_fetch_sub(&all_open, 1);
    holds->open_count--;
    break;
  case HOLD_CLONE:
    (void)file_remove(holds->folder, name_of(hold).text);
    holds->clone_count--;
    break;
  case HOLD_LINK:
    hard_link_remove(holds->folder, name_of(hold).text);
    holds->link_count--;
    break;
  default: return;
  }
  node->contents.hold_kind = HOLD_NONE;
  node->contents.loss = LOSS_NO_BASELINE;
}

/* Another program may be writing to it even now, so it is looked at before and after the copy. */
static bool is_intact(handle file, const struct node *node) {
  struct entry now;
  return node->contents.hold_kind == HOLD_CLONE ||
         (!handle_stat(file, &now) && entry_is_unwritten(&now, &node->entry));
}

void holds_record(struct holds *holds, const struct node *node, struct recording *recording,
                  struct change *change, bool may_take) {
  struct hold_name name = name_of(node->contents.hold);
  handle opened = NO_HANDLE, file = (handle)node->contents.hold;
  if (node->contents.hold_kind != HOLD_OPEN) {
    (void)file_open(holds->folder, name.text, &opened);
    file = opened;
  }
  if (file == NO_HANDLE) {
    change->loss = LOSS_UNREADABLE;
  } else if (!is_intact(file, node)) {
    change->loss = LOSS_OVERWRITTEN;
  } else {
    change->before.digest = digest_of_file(file, node->entry.size);
    if (may_take && node->contents.hold_kind == HOLD_LINK)
      (void)recording_take(recording, change, holds->folder, name.text);
    else
      recording_copy(recording, change, file, 0);
    if (!is_intact(file, node)) change->loss = LOSS_OVERWRITTEN;
  }
  handle_close(&opened);
}
