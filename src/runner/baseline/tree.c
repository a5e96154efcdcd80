#include "runner/baseline/tree.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "runner/disk/os/file.h"

enum {
  FINE_TICK_MS = 20,     /* systems stamp files by a clock that ticks every 1 to 16 ms */
  COARSE_TICK_MS = 2000, /* FAT's; it also allows for a server's clock */
  MAX_AHEAD_MS = 60 * 1000,
};

struct node *node_new(struct node *parent, const char *name, const struct entry *entry) {
  size_t bytes = strlen(name) + 1;
  struct node *node = memory_alloc(sizeof *node + bytes);
  node->parent = parent;
  node->depth = parent ? (uint16_t)(parent->depth + 1) : 0;
  node->entry = *entry;
  if (entry->type == ENTRY_FILE) node->contents.loss = LOSS_NO_BASELINE;
  memcpy(node->name, name, bytes);
  return node;
}

size_t node_free(struct node *node) {
  if (!node) return 0;
  size_t count = 1;
  if (node_is_folder(node)) {
    for (size_t i = 0; i < node->children.count; i++) count += node_free(node->children.nodes[i]);
    free(node->children.nodes);
  }
  if (node->entry.type == ENTRY_LINK) free(node->target);
  free(node);
  return count;
}

void node_mark(struct node *node, unsigned marks) {
  for (; node; node = node->parent) node->marks |= (uint8_t)marks;
}

void node_append_path(const struct node *node, struct buffer *path) {
  if (!node->parent) return;
  node_append_path(node->parent, path);
  buffer_append(path, "/", 1);
  buffer_append_string(path, node->name);
}

/* The index of the first child whose name is not smaller. Names mostly come in order. */
static size_t find_index(const struct children *children, const char *name) {
  size_t low = 0, high = children->count;
  if (high > 0 && strcmp(children->nodes[high - 1]->name, name) < 0) return high;
  while (low < high) {
    size_t middle = low + (high - low) / 2;
    if (strcmp(children->nodes[middle]->name, name) < 0)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

static bool is_named(const struct children *children, size_t index, const char *name) {
  return index < children->count && strcmp(children->nodes[index]->name, name) == 0;
}

struct node *node_find(const struct node *folder, const char *name) {
  if (!node_is_folder(folder)) return NULL;
  size_t index = find_index(&folder->children, name);
  return is_named(&folder->children, index, name) ? folder->children.nodes[index] : NULL;
}

void node_put(struct node *folder, const char *name, struct node *child) {
  struct children *children = &folder->children;
  size_t index = find_index(children, name);
  bool is_taken = is_named(children, index, name);
  if (child && !is_taken) {
    if (children->count == children->capacity) {
      children->capacity += children->capacity / 2 + 2;
      children->nodes = memory_resize(children->nodes, children->capacity * sizeof child);
    }
    memmove(children->nodes + index + 1, children->nodes + index,
            (children->count++ - index) * sizeof child);
  } else if (!child && is_taken) {
    memmove(children->nodes + index, children->nodes + index + 1,
            (--children->count - index) * sizeof child);
  }
  if (child) children->nodes[index] = child;
}

bool tree_walk(struct node *top, unsigned mark, node_visitor *visit, void *context) {
  if (mark && !(top->marks & mark)) return true;
  enum walk_verdict verdict = visit(context, top);
  if (verdict == WALK_STOP) return false;
  bool keeps_mark = verdict == WALK_KEEP_MARK;
  for (size_t i = 0; node_is_folder(top) && i < top->children.count; i++) {
    struct node *child = top->children.nodes[i];
    if (!tree_walk(child, mark, visit, context)) return false;
    keeps_mark |= (child->marks & mark) != 0;
  }
  if (!keeps_mark) top->marks &= (uint8_t)~mark;
  return true;
}

handle cursor_parent(struct cursor *cursor, const struct node *node) {
  const struct node *folder = node->parent;
  if (!folder->parent) return cursor->root;
  handle *opened = &cursor->levels[folder->depth].folder;
  if (cursor->levels[folder->depth].node == folder) return *opened;
  if (cursor->levels[folder->depth].node) handle_close(opened);
  cursor->levels[folder->depth].node = folder;
  handle above = cursor_parent(cursor, folder);
  if (above == NO_HANDLE || folder_open(above, folder->name, opened)) *opened = NO_HANDLE;
  return *opened;
}

int cursor_open_file(struct cursor *cursor, const struct node *node, handle *opened) {
  *opened = NO_HANDLE;
  if (node->is_protected) return EACCES;
  handle folder = cursor_parent(cursor, node);
  struct entry found;
  int problem =
      folder == NO_HANDLE ? ENOENT : file_open_unnoticed(folder, node->name, opened, &found);
  if (!problem && (found.type != ENTRY_FILE || found.number != node->entry.number))
    problem = EAGAIN;
  if (problem) handle_close(opened);
  return problem;
}

void cursor_fini(struct cursor *cursor) {
  for (size_t i = 0; i < COUNT_OF(cursor->levels); i++) {
    if (cursor->levels[i].node) handle_close(&cursor->levels[i].folder);
    cursor->levels[i].node = NULL;
  }
}

/* A time far ahead was set on purpose, and the next change will not repeat it. */
static uint64_t time_racy_ms(struct file_time time, enum volume_kind volume, uint64_t now_ms) {
  uint64_t tick_ms =
      time.nanoseconds == 0 || volume == VOLUME_REMOTE ? COARSE_TICK_MS : FINE_TICK_MS;
  uint64_t left_ms = (uint64_t)time_ms(time) + tick_ms - now_ms; /* wraps around if it is past */
  return left_ms > MAX_AHEAD_MS ? 0 : left_ms < tick_ms ? left_ms : tick_ms;
}

uint64_t entry_racy_ms(const struct entry *entry, enum volume_kind volume, uint64_t now_ms) {
  uint64_t changed_ms = time_racy_ms(entry->changed, volume, now_ms);
  uint64_t modified_ms = time_racy_ms(entry->modified, volume, now_ms);
  return changed_ms > modified_ms ? changed_ms : modified_ms;
}
