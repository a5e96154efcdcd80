/* The stages come in the order of what they save for the time that they take. */
#include "runner/baseline/fill.h"

#include <errno.h>

#include "runner/disk/floor.h"
#include "runner/os/system.h"
#include "runner/os/thread.h"

enum {
  MAX_SMALL_BYTES = 1024 * 1024,
  MAX_COPIED_BYTES = 16 * 1024 * 1024, /* of a large file that cannot be held */
  RESERVE_BYTES = 4 * 1024 * 1024,
  MAX_SMALL_LINKS = 4096, /* past that, linking some would only slow every command */
  SLICE_MS = 50,          /* of work before it yields, so that it always gets on */
};

enum stage { HOLD_LARGE, COPY_SMALL, COPY_LARGE, HOLD_SMALL };

struct filling {
  struct baseline *baseline;
  const struct fill_options *options;
  struct cursor cursor;
  enum stage stage;
  uint64_t started_ms, yield_at_ms, racy_ms;
  enum loss refusal; /* why no more can be copied */
  uint64_t room_bytes;
  size_t uncopied_count; /* of small files */
  const struct node *checked_folder;
  bool is_at_floor; /* the disk of that folder */
};

static bool is_at_floor(handle on_disk) {
  return on_disk != NO_HANDLE && floor_is_reached(on_disk);
}

static bool lies_at_floor(struct filling *filling, const struct node *node) {
  if (!filling->checked_folder ||
      filling->checked_folder->entry.device != node->parent->entry.device) {
    filling->checked_folder = node->parent;
    filling->is_at_floor = is_at_floor(cursor_parent(&filling->cursor, node));
  }
  return filling->is_at_floor;
}

static unsigned ways_to_hold(const struct filling *filling, const struct node *node) {
  const struct node *folder = node->parent;
  if (folder->volume == VOLUME_REMOTE) return 0;
  bool is_large = filling->stage == HOLD_LARGE;
  size_t spare = holds_spare_descriptors();
  bool may_open = spare > 0 && !(folder->is_in_mount && filling->options->may_unmount);
  bool may_link = !folder->is_in_mount && (is_large || filling->uncopied_count <= MAX_SMALL_LINKS);
  return (is_large ? MAY_CLONE : 0) | (may_open ? MAY_OPEN : 0) | (may_link ? MAY_LINK : 0);
}

static void hold(struct filling *filling, struct node *node) {
  if (node->contents.hold_kind != HOLD_NONE) return;
  if (lies_at_floor(filling, node)) {
    node->contents.loss = LOSS_DISK_FULL;
    return;
  }
  holds_add(&filling->baseline->holds, &filling->cursor, node, ways_to_hold(filling, node));
  if (node->contents.hold_kind == HOLD_NONE) return;
  if (filling->stage == HOLD_SMALL) filling->uncopied_count--;
  uint64_t racy_ms = entry_racy_ms(&node->entry, node->parent->volume, filling->started_ms);
  if (racy_ms > filling->racy_ms) filling->racy_ms = racy_ms;
}

/* The packs take no more than they leave above the floor, so that commands still find room. */
static enum loss find_room(struct filling *filling, uint64_t bytes) {
  struct baseline *baseline = filling->baseline;
  if (baseline->folder == NO_HANDLE) return LOSS_NO_STORE;
  struct claim twice = {.bytes = baseline->packs.bytes + 2 * bytes};
  if (floor_shortfall(baseline->folder, twice).bytes > 0) return LOSS_DISK_FULL;
  while (!baseline_reserve(baseline, bytes))
    if (!filling->options->make_room(filling->options->context)) return LOSS_TOO_LARGE;
  filling->room_bytes = bytes;
  return LOSS_NONE;
}

static bool has_room(struct filling *filling, uint64_t bytes) {
  if (filling->refusal) return false;
  if (bytes <= filling->room_bytes) return true;
  /* Asking for more each time keeps the questions few, and takes no set's place needlessly. */
  uint64_t packed = filling->baseline->packs.bytes;
  uint64_t ahead = packed / 8 < RESERVE_BYTES ? packed / 8 : RESERVE_BYTES;
  if (find_room(filling, bytes + ahead)) filling->refusal = find_room(filling, bytes);
  return !filling->refusal;
}

static void copy(struct filling *filling, struct node *node) {
  struct baseline *baseline = filling->baseline;
  if (!has_room(filling, node->entry.size + 1)) return;
  uint64_t packed = baseline->packs.bytes;
  handle file;
  int problem = cursor_open_file(&filling->cursor, node, &file);
  if (!problem) problem = packs_add(&baseline->packs, node, file);
  handle_close(&file);
  uint64_t added = baseline->packs.bytes - packed;
  filling->room_bytes -= added < filling->room_bytes ? added : filling->room_bytes;
  if (!problem) holds_release(&baseline->holds, node);
  if (problem == EACCES || problem == EPERM) node->contents.loss = LOSS_UNREADABLE;
  if (problem == PROBLEM_AT_FLOOR || problem == ENOSPC) filling->refusal = LOSS_DISK_FULL;
}

static enum walk_verdict fill_node(void *context, struct node *node) {
  struct filling *filling = context;
  struct contents *contents = &node->contents;
  if (node->entry.type != ENTRY_FILE || contents->pack || node->is_protected)
    return WALK_CLEAR_MARK;
  bool is_small = node->entry.size <= MAX_SMALL_BYTES;
  bool is_stage_small = filling->stage == COPY_SMALL || filling->stage == HOLD_SMALL;
  if (is_small != is_stage_small || contents->loss == LOSS_UNREADABLE) return WALK_KEEP_MARK;
  if (clock_now_ms() >= filling->yield_at_ms &&
      filling->options->should_yield(filling->options->context))
    return WALK_STOP;

  if (filling->stage == HOLD_LARGE || filling->stage == HOLD_SMALL)
    hold(filling, node);
  else if (is_small || (!contents->hold_kind && node->entry.size <= MAX_COPIED_BYTES))
    copy(filling, node);
  if (filling->stage == COPY_SMALL && !contents->pack && !contents->hold_kind)
    filling->uncopied_count++;
  return contents->pack ? WALK_CLEAR_MARK : WALK_KEEP_MARK;
}

void baseline_mind_floor(struct baseline *baseline) {
  const struct holds *holds = &baseline->holds;
  bool has_holds = holds->open_count + holds->link_count + holds->clone_count > 0;
  if ((has_holds || baseline->reserved_bytes > 0) && is_at_floor(baseline->folder)) {
    undo_store_make_room(baseline->store); /* old sets go first */
    if (is_at_floor(baseline->folder)) baseline_shed(baseline);
  }
  if (!has_holds) return;
  handle root = baseline_open_root(baseline, NULL);
  if (is_at_floor(root)) baseline_release_holds(baseline, true, LOSS_DISK_FULL);
  handle_close(&root);
}

bool baseline_fill(struct baseline *baseline, const struct fill_options *options) {
  struct node *root = baseline->scanner.root;
  if (options->may_compact) packs_remove_sparse(&baseline->packs, root);
  if (!(root->marks & MARK_UNPACKED)) return true;
  struct filling filling = {.baseline = baseline,
                            .options = options,
                            .cursor.root = baseline_open_root(baseline, NULL),
                            .started_ms = clock_wall_ms(),
                            .yield_at_ms = clock_now_ms() + SLICE_MS};
  bool is_complete = true;
  for (enum stage stage = HOLD_LARGE; is_complete && stage <= HOLD_SMALL; stage++) {
    filling.stage = stage;
    if (filling.cursor.root != NO_HANDLE && (options->is_recording || stage == COPY_SMALL))
      is_complete = tree_walk(root, MARK_UNPACKED, fill_node, &filling);
  }
  cursor_fini(&filling.cursor);
  handle_close(&filling.cursor.root);
  /* With no copy to compare, only its times can show a write, so they must have moved on. */
  uint64_t spent_ms = clock_wall_ms() - filling.started_ms;
  if (is_complete && filling.racy_ms > spent_ms) thread_sleep(filling.racy_ms - spent_ms);
  return is_complete;
}
