/* A folder keeps its node for as long as some folder has that path. Any other entry that differs
 * gets a new one. A node keeps MARK_SCAN unless the system will report its next change. */
#include "runner/baseline/scan.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "runner/baseline/os/watcher.h"
#include "runner/files/temporary.h"
#include "runner/os/system.h"
#include "workspace/listing.h"
#include "workspace/path.h"

enum { MIN_WATCHED_NODES = 1000 }; /* fewer are scanned in a few milliseconds */

struct scan {
  struct scanner *scanner;
  struct differences *differences;
  struct buffer path; /* of the entry in hand */
  uint64_t started_ms;
  bool found_shared_change;
};

/* A folder whose entries are being looked at. */
struct level {
  struct node *node;
  handle folder;
  bool is_full;
  bool is_apparent; /* all differences here are */
  bool was_listed;  /* so what is new to the tree is new on the disk */
  bool holds_protected;
};

static void on_change(void *owner, const char *name, bool is_name_changed) {
  struct node *folder = owner, *child = name ? node_find(folder, name) : NULL;
  if (is_name_changed) folder->needs_listing = true;
  node_mark(child ? child : folder, MARK_SCAN);
}

static void on_watch_end(void *owner) {
  struct node *folder = owner;
  folder->children.watch = 0;
  node_mark(folder, MARK_SCAN);
}

static void unwatch(struct scanner *scanner, struct node *folder) {
  if (folder->children.watch) watcher_remove(scanner->watcher, folder->children.watch);
  folder->children.watch = 0;
}

static void watch(struct scanner *scanner, const struct level *level) {
  if (level->node->volume != VOLUME_WATCHABLE || scanner->node_count < MIN_WATCHED_NODES) return;
  if (!scanner->watcher && !scanner->has_tried_watcher)
    scanner->watcher = watcher_new((struct watcher_events){on_change, on_watch_end});
  scanner->has_tried_watcher = true;
  if (scanner->watcher)
    level->node->children.watch = watcher_add(scanner->watcher, level->folder, level->node);
}

static void add_difference(struct scan *scan, struct node *before, struct node *after,
                           bool is_apparent) {
  struct differences *all = scan->differences;
  if (all->count == all->capacity) {
    all->capacity += all->capacity / 2 + 16;
    all->items = memory_resize(all->items, all->capacity * sizeof *all->items);
  }
  all->items[all->count++] =
      (struct difference){.before = before, .after = after, .is_apparent = is_apparent};
}

static void retire(struct scan *, struct node *, struct node *successor, bool is_apparent);

static void retire_children(struct scan *scan, struct node *folder, bool is_apparent) {
  unwatch(scan->scanner, folder);
  for (size_t i = 0; i < folder->children.count; i++)
    retire(scan, folder->children.nodes[i], NULL, is_apparent || folder->is_mount);
  folder->children.count = 0;
  folder->is_dated = false;
}

/* The caller takes it from its parent. */
static void retire(struct scan *scan, struct node *node, struct node *successor, bool is_apparent) {
  add_difference(scan, node, successor, is_apparent);
  scan->scanner->node_count--;
  if (node_is_folder(node)) retire_children(scan, node, is_apparent);
}

/* What is written there later cannot be told from what was there. */
static void give_up_listing(struct node *folder) {
  if (folder->is_listed) node_mark(folder, MARK_SAVE);
  folder->is_listed = false;
}

static bool is_unchanged(const struct node *node, const struct entry *now) {
  return !node->is_racy && entry_is_unwritten(now, &node->entry) &&
         entry_has_same_metadata(now, &node->entry) &&
         time_is_same(now->changed, node->entry.changed);
}

static bool is_protected(const struct scan *scan, const struct level *level) {
  return strcmp(scan->path.data, scan->scanner->store) == 0 ||
         (level->holds_protected &&
          boundary_zone(scan->scanner->boundary, scan->path.data) == ZONE_PROTECTED);
}

static struct node *update_entry(struct scan *, const struct level *, const char *name,
                                 struct node *old);

/* Merges two sorted lists of names. */
static bool update_by_listing(struct scan *scan, const struct level *level, bool is_watched) {
  struct node *folder = level->node;
  struct listing listing;
  bool is_read = !listing_read(&listing, level->folder) && !listing.incomplete;
  scan->scanner->is_truncated |= listing.incomplete;
  if (is_read) {
    struct children old = folder->children;
    struct node **nodes = memory_alloc((listing.count + 1) * sizeof *nodes);
    uint32_t count = 0, next = 0;
    for (size_t i = 0; i < listing.count; i++) {
      const char *name = listing.names[i];
      int order = 1;
      while (next < old.count && (order = strcmp(old.nodes[next]->name, name)) < 0)
        retire(scan, old.nodes[next++], NULL, level->is_apparent);
      struct node *child = order == 0 ? old.nodes[next++] : NULL;
      if (i > 0 && strcmp(name, listing.names[i - 1]) == 0) continue; /* renamed as it was read */
      if (!child || !is_watched || (child->marks & MARK_SCAN))
        child = update_entry(scan, level, name, child);
      if (child) nodes[count++] = child;
    }
    while (next < old.count) retire(scan, old.nodes[next++], NULL, level->is_apparent);
    free(old.nodes);
    folder->children.nodes = nodes;
    folder->children.count = count;
    folder->children.capacity = (uint32_t)listing.count + 1;
  }
  listing_fini(&listing);
  return is_read;
}

static void update_known(struct scan *scan, const struct level *level, bool is_watched) {
  struct children *children = &level->node->children;
  uint32_t count = 0;
  for (size_t i = 0; i < children->count; i++) {
    struct node *child = children->nodes[i];
    if (!is_watched || (child->marks & MARK_SCAN))
      child = update_entry(scan, level, child->name, child);
    if (child) children->nodes[count++] = child;
  }
  children->count = count;
}

/* Servers and FAT, whose times count seconds, may leave a folder's times when its names change. */
static bool will_times_show_change(const struct scan *scan, const struct node *folder) {
  return folder->volume != VOLUME_REMOTE && folder->entry.changed.nanoseconds != 0 &&
         entry_racy_ms(&folder->entry, folder->volume, scan->started_ms) == 0;
}

static void update_children(struct scan *scan, struct level *level) {
  struct node *folder = level->node;
  bool is_watched = folder->children.watch && !level->is_full;
  /* The watch comes first, so that no change falls between it and the listing. */
  if (!folder->children.watch) watch(scan->scanner, level);
  level->holds_protected = boundary_holds_protected(scan->scanner->boundary, scan->path.data);
  bool needs_listing =
      !(is_watched || folder->is_dated) || folder->needs_listing || !folder->is_listed;
  if (!folder->is_listed) node_mark(folder, MARK_SAVE);
  folder->is_listed = true;
  folder->needs_listing = false;
  if (!needs_listing)
    update_known(scan, level, is_watched);
  else if (update_by_listing(scan, level, is_watched))
    folder->is_dated = will_times_show_change(scan, folder);
  else
    give_up_listing(folder);
}

/* Returns whether another volume is there now. */
static bool update_volume(struct node *node, handle folder, const struct entry *now) {
  const struct node *parent = node->parent;
  bool is_other_device = !parent || parent->entry.device != now->device;
  bool was_mount = node->is_mount;
  node->is_mount = volume_starts_at(folder, parent && is_other_device);
  node->is_in_mount = parent && (node->is_mount || parent->is_in_mount);
  node->volume = is_other_device ? (uint8_t)volume_kind_of(folder) : parent->volume;
  if (!parent && node->entry.device != now->device) return true;
  return was_mount != node->is_mount || (was_mount && !entry_is_same(&node->entry, now));
}

static bool may_enter(struct scan *scan, const struct node *folder) {
  if (folder->is_protected || folder->volume == VOLUME_VIRTUAL) return false;
  bool is_too_deep = folder->depth >= TREE_MAX_DEPTH || scan->path.length >= PATH_MAX_BYTES;
  scan->scanner->is_truncated |= is_too_deep;
  return !is_too_deep && !atomic_load(scan->scanner->stop);
}

/* The level's folder may be NO_HANDLE. A new node has its difference already. */
static void update_folder(struct scan *scan, struct level *level, const struct entry *now,
                          bool is_new) {
  struct node *node = level->node;
  bool is_open = level->folder != NO_HANDLE;
  if (is_open && update_volume(node, level->folder, now)) level->is_apparent = true;
  if (!entry_is_same(&node->entry, now)) unwatch(scan->scanner, node);
  if (!is_new && !entry_has_same_metadata(&node->entry, now)) {
    struct node *before = node_new(node->parent, node->name, &node->entry);
    add_difference(scan, before, node, level->is_apparent || node->is_protected);
  }
  if (level->is_apparent || !entry_is_same(&node->entry, now) ||
      !entry_has_same_metadata(&node->entry, now))
    node_mark(node, MARK_SAVE);
  if (level->is_apparent || !is_unchanged(node, now)) node->is_dated = false;
  node->entry = *now;

  level->was_listed = is_new || node->is_listed;
  if (is_open && may_enter(scan, node))
    update_children(scan, level);
  else
    give_up_listing(node);

  if (!node->is_listed) unwatch(scan->scanner, node);
  bool is_settled = node->children.watch || node->is_protected;
  for (size_t i = 0; is_settled && i < node->children.count; i++)
    is_settled = !(node->children.nodes[i]->marks & MARK_SCAN);
  node->marks = is_settled ? node->marks & (uint8_t)~MARK_SCAN : node->marks | MARK_SCAN;
}

static void enter(struct scan *scan, const struct level *above, struct node *node,
                  const struct entry *now, bool is_new) {
  struct level level = {
      .node = node,
      .folder = NO_HANDLE,
      .is_full = above->is_full,
      .is_apparent = above->is_apparent || (is_new && !above->was_listed),
  };
  struct entry opened;
  if (!node->is_protected && !folder_open(above->folder, node->name, &level.folder) &&
      !handle_stat(level.folder, &opened))
    now = &opened; /* it may have been replaced, or mounted on demand */
  update_folder(scan, &level, now, is_new);
  handle_close(&level.folder);
}

static struct node *add_node(struct scan *scan, const struct level *level, const char *name,
                             const struct entry *now, struct node *old) {
  struct node *node = node_new(level->node, name, now);
  scan->scanner->node_count++;
  node->is_protected = is_protected(scan, level);
  if (now->type == ENTRY_LINK) (void)folder_read_link(level->folder, name, &node->target);
  if (now->type == ENTRY_FILE) {
    node->is_racy = entry_racy_ms(now, level->node->volume, scan->started_ms) > 0;
    bool is_written = !old || !entry_is_unwritten(now, &old->entry) ||
                      !entry_has_same_metadata(now, &old->entry) || old->is_racy;
    scan->found_shared_change |= now->links > 1 && is_written && level->was_listed;
  }
  node_mark(node, MARK_SAVE | (now->type == ENTRY_FILE ? MARK_UNPACKED : 0));
  if (old)
    retire(scan, old, node, level->is_apparent);
  else
    add_difference(scan, NULL, node, level->is_apparent || !level->was_listed);
  return node;
}

static struct node *update_found(struct scan *scan, const struct level *level, const char *name,
                                 const struct entry *now, struct node *old) {
  struct scanner *scanner = scan->scanner;
  if (!old && name_is_temporary(name)) return NULL;
  if (!old && (scanner->node_count >= scanner->max_nodes || strlen(name) > TREE_MAX_NAME_BYTES)) {
    scanner->is_truncated = true;
    give_up_listing(level->node);
    return NULL;
  }
  bool is_folder = now->type == ENTRY_FOLDER;
  bool is_kept = old && (is_folder ? node_is_folder(old) : is_unchanged(old, now));
  /* An index from the disk was made under other settings. */
  if (is_kept && !scanner->has_scanned && old->is_protected != is_protected(scan, level)) {
    retire(scan, old, NULL, true);
    struct level unknown = *level;
    unknown.is_apparent = true;
    return update_found(scan, &unknown, name, now, NULL);
  }
  struct node *node = is_kept ? old : add_node(scan, level, name, now, old);
  if (is_folder) {
    enter(scan, level, node, now, !is_kept);
  } else {
    node->entry = *now;
    /* A write through another name is not reported here. */
    node->marks = now->links > 1 ? node->marks | MARK_SCAN : node->marks & (uint8_t)~MARK_SCAN;
  }
  return node;
}

/* Returns the node that belongs under that name now, or NULL. */
static struct node *update_entry(struct scan *scan, const struct level *level, const char *name,
                                 struct node *old) {
  struct entry now;
  int problem = folder_stat(level->folder, name, &now);
  if (problem == ENOENT) {
    if (old) retire(scan, old, NULL, level->is_apparent);
    return NULL;
  }
  if (problem || now.type == ENTRY_UNKNOWN) {
    give_up_listing(level->node);
    return old;
  }
  size_t length = scan->path.length;
  if (scan->path.data[length - 1] != '/') buffer_append(&scan->path, "/", 1);
  buffer_append_string(&scan->path, name);
  struct node *node = update_found(scan, level, name, &now, old);
  buffer_truncate(&scan->path, length);
  return node;
}

static struct scan scan_new(struct scanner *scanner, struct differences *differences) {
  struct scan scan = {.scanner = scanner, .differences = differences};
  scan.started_ms = clock_wall_ms();
  buffer_append_string(&scan.path, scanner->boundary->root);
  return scan;
}

bool scan_tree(struct scanner *scanner, handle root, bool is_full,
               struct differences *differences) {
  struct scan scan = scan_new(scanner, differences);
  if (scanner->watcher && !watcher_read(scanner->watcher)) is_full = true;
  if (is_full) scanner->has_tried_watcher = false;
  scanner->is_truncated = false;
  struct level level = {.node = scanner->root, .folder = root, .is_full = is_full};
  struct entry now;
  if (root == NO_HANDLE)
    retire_children(&scan, scanner->root, false);
  else if (!handle_stat(root, &now))
    update_folder(&scan, &level, &now, false);
  buffer_fini(&scan.path);
  scanner->has_scanned = true;
  return !scan.found_shared_change || !scanner->watcher || is_full;
}

/* Goes down while the tree and the disk agree that there is a folder. */
static void update_along(struct scan *scan, struct node *folder, handle opened, const char *path) {
  size_t length = strcspn(path, "/");
  char *name = string_copy_n(path, length);
  struct node *old = node_find(folder, name);
  handle inner = NO_HANDLE;
  if (path[length] && old && node_is_folder(old) && old->is_listed &&
      !folder_open(opened, name, &inner)) {
    char *inner_path = path_join(scan->path.data, name);
    buffer_truncate(&scan->path, 0);
    buffer_append_string(&scan->path, inner_path);
    free(inner_path);
    update_along(scan, old, inner, path + length + 1);
  } else {
    struct level level = {.node = folder,
                          .folder = opened,
                          .is_full = true,
                          .was_listed = folder->is_listed,
                          .holds_protected = true};
    node_put(folder, name, update_entry(scan, &level, name, old));
    node_mark(folder, MARK_SCAN);
  }
  handle_close(&inner);
  free(name);
}

void scan_path(struct scanner *scanner, handle root, const char *path,
               struct differences *differences) {
  struct scan scan = scan_new(scanner, differences);
  if (root != NO_HANDLE && scanner->root->is_listed) update_along(&scan, scanner->root, root, path);
  buffer_fini(&scan.path);
}

void scanner_clear(struct scanner *scanner) {
  watcher_free(scanner->watcher);
  node_free(scanner->root);
  *scanner = (struct scanner){.boundary = scanner->boundary,
                              .store = scanner->store,
                              .stop = scanner->stop,
                              .max_nodes = scanner->max_nodes};
}
