#include "runner/baseline/compare.h"

#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "runner/disk/os/file.h"
#include "workspace/path.h"

static bool is_file(const struct node *node) {
  return node && node->entry.type == ENTRY_FILE;
}

static bool has_same_bytes(struct comparison *comparison, const struct node *before,
                           const struct node *after, bool fallback) {
  handle pack = packs_open(comparison->packs, before), file;
  if (pack == NO_HANDLE || cursor_open_file(comparison->cursor, after, &file)) return fallback;
  bool is_same = packs_match(comparison->packs, before, pack, file);
  handle_close(&file);
  return is_same;
}

static bool has_same_contents(struct comparison *comparison, const struct node *before,
                              const struct node *after) {
  const struct entry *old = &before->entry, *new = &after->entry;
  if (old->type != new->type) return false;
  if (old->type == ENTRY_FOLDER) return true;
  if (old->type == ENTRY_LINK && before->target && after->target)
    return strcmp(before->target, after->target) == 0;
  if (old->type != ENTRY_FILE) return old->number == new->number;
  if (old->size != new->size) return false;

  bool is_unwritten = entry_is_unwritten(new, old);
  bool is_untouched = time_is_same(old->modified, new->modified) &&
                      time_is_same(old->changed, new->changed) && !before->is_racy;
  /* A server may give a file another number at each look. */
  if (is_untouched && (is_unwritten || after->parent->volume == VOLUME_REMOTE)) return true;
  return before->contents.pack ? has_same_bytes(comparison, before, after, is_unwritten)
                               : is_unwritten;
}

static void hand_on(struct difference *source, struct node *after) {
  struct node *before = source->before;
  source->keeps_contents = true;
  if (!is_file(after) || after->is_protected) return;
  after->contents = before->contents;
  if (after->contents.loss == LOSS_UNREADABLE) after->contents.loss = LOSS_NO_BASELINE;
  if (after->contents.pack) after->marks &= (uint8_t)~MARK_UNPACKED;
  before->contents = (struct contents){.digest = before->contents.digest};
}

static bool may_have_moved(const struct node *node) {
  return node && !node_is_folder(node) && !node->is_protected;
}

static int compare_identities(const void *a, const void *b) {
  const struct entry *first = &(*(struct difference *const *)a)->before->entry;
  const struct entry *second = &(*(struct difference *const *)b)->before->entry;
  if (first->number != second->number) return first->number < second->number ? -1 : 1;
  return (first->device > second->device) - (first->device < second->device);
}

/* The first source with that identity that is still free. The names of one file are used up in
 * order, so this search finds it too. */
static struct difference *find_source(struct difference **sources, size_t count,
                                      struct node *after) {
  struct difference key = {.before = after}, *wanted = &key;
  size_t low = 0, high = count;
  while (low < high) {
    size_t middle = low + (high - low) / 2;
    int order = compare_identities(&sources[middle], &wanted);
    if (order < 0 || (order == 0 && sources[middle]->keeps_contents))
      low = middle + 1;
    else
      high = middle;
  }
  return low < count && compare_identities(&sources[low], &wanted) == 0 ? sources[low] : NULL;
}

/* A file system gives a removed file's number to the next one, unless the file is still held. */
static bool is_pinned(const struct node *node) {
  return is_file(node) &&
         (node->contents.hold_kind == HOLD_OPEN || node->contents.hold_kind == HOLD_LINK);
}

static void match_move(struct comparison *comparison, struct difference *source,
                       struct difference *target) {
  struct node *before = source->before;
  if (time_is_same(before->entry.modified, target->after->entry.modified) &&
      has_same_contents(comparison, before, target->after)) {
    hand_on(source, target->after);
    target->source = before;
  } else if (is_pinned(before)) {
    /* As an addition, undo would remove the only copy. */
    source->keeps_contents = true;
    target->source = before;
    target->is_overwritten = true;
  }
}

/* The file at that path is the one that was there, or has been given its number. */
static bool has_stayed(const struct difference *item) {
  return item->before && item->after && entry_is_same(&item->before->entry, &item->after->entry);
}

void compare_match(struct comparison *comparison) {
  struct difference *items = comparison->differences.items;
  size_t count = comparison->differences.count, source_count = 0;
  if (count == 0) return;
  struct difference **sources = memory_alloc(count * sizeof *sources);
  for (struct difference *item = items; item < items + count; item++) {
    if (item->before && item->after && has_same_contents(comparison, item->before, item->after)) {
      hand_on(item, item->after);
      item->source = item->before;
    } else if (may_have_moved(item->before) && !has_stayed(item)) {
      sources[source_count++] = item;
    }
  }
  qsort(sources, source_count, sizeof *sources, compare_identities);
  for (struct difference *item = items; source_count > 0 && item < items + count; item++) {
    if (item->source || !may_have_moved(item->after) || has_stayed(item)) continue;
    struct difference *source = find_source(sources, source_count, item->after);
    if (source && source->is_apparent == item->is_apparent) match_move(comparison, source, item);
  }
  free(sources);
}

static char *path_of(const struct comparison *comparison, const struct node *node) {
  struct buffer below = {0};
  node_append_path(node, &below);
  char *path = path_join(comparison->root, below.length > 0 ? below.data + 1 : "");
  buffer_fini(&below);
  return path;
}

static struct file_state state_of(const struct node *node) {
  if (!node) return (struct file_state){0};
  return (struct file_state){
      .entry = node->entry,
      .digest = is_file(node) ? node->contents.digest : 0,
      .target = node->entry.type == ENTRY_LINK ? node->target : NULL,
  };
}

/* The part of a comparison that goes to one recording. */
struct step {
  struct comparison *comparison;
  struct recording *recording;
  const struct attribution *attribution;
  bool has_changes;
};

static void learn_digest(struct step *step, struct node *node) {
  handle file;
  if (!is_file(node) || node->contents.digest ||
      cursor_open_file(step->comparison->cursor, node, &file))
    return;
  node->contents.digest = digest_of_file(file, node->entry.size);
  handle_close(&file);
}

static void keep_file(struct step *step, struct change *change, struct node *before) {
  struct holds *holds = step->comparison->holds;
  if (before->contents.pack) {
    handle pack = packs_open(step->comparison->packs, before);
    if (pack == NO_HANDLE)
      change->loss = LOSS_NO_STORE;
    else
      recording_copy(step->recording, change, pack, before->contents.offset);
  } else if (before->contents.hold_kind != HOLD_NONE) {
    holds_record(holds, before, step->recording, change, step->attribution->is_last);
    /* At once, so that a removed folder never needs its space twice. */
    if (step->attribution->is_last) holds_release(holds, before);
  } else {
    change->loss = before->is_protected ? LOSS_UNREADABLE : (enum loss)before->contents.loss;
  }
}

static void keep_contents(struct step *step, struct change *change, struct node *before) {
  switch (before->entry.type) {
  case ENTRY_FILE: keep_file(step, change, before); break;
  case ENTRY_FOLDER: change->loss = before->is_listed ? LOSS_NONE : LOSS_UNREADABLE; break;
  case ENTRY_LINK: change->loss = before->target ? LOSS_NONE : LOSS_UNREADABLE; break;
  default: change->loss = LOSS_SPECIAL;
  }
}

static bool is_excluded(const struct attribution *attribution, const char *path) {
  const cJSON *item;
  cJSON_ArrayForEach (item, attribution->excluded) {
    if (path_below(path, item->valuestring) || path_below(item->valuestring, path)) return true;
  }
  return false;
}

static bool belongs_to(const struct attribution *attribution, const struct change *change) {
  int64_t changed_ms = time_ms(change->after.entry.changed);
  return !is_excluded(attribution, change->path) &&
         !(change->from && is_excluded(attribution, change->from)) &&
         (changed_ms <= 0 || (uint64_t)changed_ms <= attribution->until_ms);
}

/* Undo replaces a file by a rename, which moves its folder's time even if the command did not. */
static void add_folder_time(struct step *step, const struct node *child) {
  struct node *folder = child ? child->parent : NULL;
  if (!folder || folder->is_in_step) return;
  folder->is_in_step = true;
  struct file_state state = state_of(folder);
  struct change change = {
      .path = path_of(step->comparison, folder), .before = state, .after = state};
  recording_add(step->recording, &change);
  free(change.path);
}

enum fate { FATE_KEPT, FATE_MOVED, FATE_MOVED_AND_OVERWRITTEN, FATE_REPLACED };

/* `fate` is that of the old contents. With FATE_REPLACED, either node may be NULL. */
static void add_change(struct step *step, struct node *before, struct node *after, enum fate fate) {
  if (!before && !after) return;
  bool has_moved = fate == FATE_MOVED || fate == FATE_MOVED_AND_OVERWRITTEN;
  if (fate == FATE_REPLACED) learn_digest(step, after);
  struct change change = {
      .path = path_of(step->comparison, after ? after : before),
      .from = has_moved ? path_of(step->comparison, before) : NULL,
      .before = state_of(before),
      .after = state_of(after),
      .loss = fate == FATE_MOVED_AND_OVERWRITTEN ? LOSS_OVERWRITTEN : LOSS_NONE,
  };
  if (belongs_to(step->attribution, &change)) {
    if (before && fate == FATE_REPLACED) keep_contents(step, &change, before);
    recording_add(step->recording, &change);
    add_folder_time(step, before);
    add_folder_time(step, after);
    step->has_changes = true;
  }
  free(change.path);
  free(change.from);
}

static void add_difference(struct step *step, const struct difference *item) {
  struct node *displaced = item->keeps_contents ? NULL : item->before;
  if (!item->source) {
    add_change(step, displaced, item->after, FATE_REPLACED);
  } else if (item->source != item->before) {
    add_change(step, item->source, item->after,
               item->is_overwritten ? FATE_MOVED_AND_OVERWRITTEN : FATE_MOVED);
    add_change(step, displaced, NULL, FATE_REPLACED);
  } else if (!entry_has_same_metadata(&item->source->entry, &item->after->entry)) {
    add_change(step, item->source, item->after, FATE_KEPT);
  }
}

static void set_in_step(struct node *node, bool is_in_step) {
  if (!node) return;
  node->is_in_step = is_in_step;
  if (node->parent && !is_in_step) node->parent->is_in_step = false;
}

bool compare_record(struct comparison *comparison, struct recording *recording,
                    const struct attribution *attribution) {
  struct step step = {comparison, recording, attribution, false};
  const struct difference *items = comparison->differences.items;
  size_t count = comparison->differences.count;
  for (size_t i = 0; i < count; i++) {
    set_in_step(items[i].before, true);
    set_in_step(items[i].after, true);
  }
  for (size_t i = 0; i < count; i++)
    if (!items[i].is_apparent) add_difference(&step, &items[i]);
  for (size_t i = 0; i < count; i++) {
    set_in_step(items[i].before, false);
    set_in_step(items[i].after, false);
  }
  return step.has_changes;
}
