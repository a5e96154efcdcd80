#include "runner/baseline/index.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "core/bytes.h"
#include "core/memory.h"
#include "runner/disk/floor.h"
#include "runner/disk/os/file.h"
#include "workspace/path.h"

#define DRAFT_NAME INDEX_NAME ".new"

enum {
  INDEX_FORMAT = 1,
  BATCH_HEADER_BYTES = 8, /* the length of the records, and the low half of their digest */
  BATCH_BYTES = 64 * 1024,
  MAX_BATCH_BYTES = DIGEST_MAX_BYTES,
  USUAL_NODE_BYTES = 96,
  SLACK_BYTES = 8 * 1024,
  NANOSECONDS_PER_SECOND = 1000 * 1000 * 1000,
};

enum { FLAG_RACY = 1, FLAG_PROTECTED = 2, FLAG_LISTED = 4, FLAG_MOUNT = 8 };

void index_init(struct index *index, handle folder, const char *root) {
  *index = (struct index){.folder = folder, .root = root, .file = NO_HANDLE};
}

void index_fini(struct index *index) {
  handle_close(&index->file);
  buffer_fini(&index->batch);
  buffer_fini(&index->last_path);
  buffer_fini(&index->path);
  index_init(index, NO_HANDLE, NULL);
}

uint64_t index_allowance(const struct index *index, size_t node_count) {
  uint64_t usual = (uint64_t)node_count * USUAL_NODE_BYTES;
  return 2 * (usual > index->rewritten_bytes ? usual : index->rewritten_bytes) + SLACK_BYTES;
}

/* Seven bits to a byte, lowest first. */
static void put_number(struct buffer *out, uint64_t number) {
  uint8_t bytes[10];
  size_t length = 0;
  for (; number >= 0x80; number >>= 7) bytes[length++] = (uint8_t)(number | 0x80);
  bytes[length++] = (uint8_t)number;
  buffer_append(out, bytes, length);
}

static void put_text(struct buffer *out, const char *text) {
  buffer_append(out, text, strlen(text) + 1);
}

static void start_batch(struct index *index) {
  static const char header[BATCH_HEADER_BYTES];
  if (index->batch.length == 0) buffer_append(&index->batch, header, sizeof header);
}

static void flush(struct index *index) {
  struct buffer *batch = &index->batch;
  if (batch->length > 0 && index->file != NO_HANDLE) {
    size_t length = batch->length - BATCH_HEADER_BYTES;
    bytes_put_u32(batch->data, (uint32_t)length);
    bytes_put_u32(batch->data + 4,
                  (uint32_t)digest_of_bytes(batch->data + BATCH_HEADER_BYTES, length));
    if (floor_write(index->file, batch->data, batch->length, false)) handle_close(&index->file);
    index->bytes += batch->length;
  }
  buffer_truncate(batch, 0);
}

/* A path is given as what it shares with the one before, and the rest. */
static void start_record(struct index *index, const struct node *node, enum entry_type type) {
  if (index->batch.length >= BATCH_BYTES) flush(index);
  start_batch(index);
  buffer_truncate(&index->path, 0);
  node_append_path(node, &index->path);
  const char *path = buffer_string(&index->path), *last = buffer_string(&index->last_path);
  size_t shared = 0;
  while (path[shared] && path[shared] == last[shared]) shared++;
  put_number(&index->batch, shared);
  put_text(&index->batch, path + shared);
  put_number(&index->batch, type);
  struct buffer spare = index->last_path;
  index->last_path = index->path;
  index->path = spare;
}

void index_forget(struct index *index, const struct node *node) {
  if (index->file != NO_HANDLE) start_record(index, node, ENTRY_UNKNOWN);
}

static enum walk_verdict put_node(void *context, struct node *node) {
  struct index *index = context;
  const struct entry *entry = &node->entry;
  start_record(index, node, entry->type);
  const uint64_t numbers[] = {
      (node->is_racy ? FLAG_RACY : 0) | (node->is_protected ? FLAG_PROTECTED : 0) |
          (node->is_listed ? FLAG_LISTED : 0) | (node->is_mount ? FLAG_MOUNT : 0),
      entry->mode,
      entry->owner,
      entry->group,
      entry->size,
      entry->device,
      entry->number,
      (uint64_t)entry->modified.seconds,
      (uint32_t)entry->modified.nanoseconds,
      (uint64_t)entry->changed.seconds,
      (uint32_t)entry->changed.nanoseconds,
  };
  for (size_t i = 0; i < COUNT_OF(numbers); i++) put_number(&index->batch, numbers[i]);
  if (entry->type == ENTRY_LINK) put_text(&index->batch, node->target ? node->target : "");
  if (entry->type == ENTRY_FILE) {
    put_number(&index->batch, node->contents.digest);
    put_number(&index->batch, node->contents.pack);
    put_number(&index->batch, node->contents.offset);
  }
  node->marks &= (uint8_t)~MARK_SAVE;
  return index->file == NO_HANDLE ? WALK_STOP : WALK_CLEAR_MARK;
}

static void rewrite(struct index *index, struct node *root) {
  handle_close(&index->file);
  buffer_truncate(&index->batch, 0);
  buffer_truncate(&index->last_path, 0);
  index->bytes = 0;
  if (file_create(index->folder, DRAFT_NAME, true, &index->file)) return;
  start_batch(index);
  put_number(&index->batch, INDEX_FORMAT);
  put_text(&index->batch, index->root);
  tree_walk(root, 0, put_node, index);
  flush(index);
  index->rewritten_bytes = index->bytes;
  if (index->file != NO_HANDLE &&
      file_rename(index->folder, DRAFT_NAME, index->folder, INDEX_NAME, RENAME_REPLACING))
    handle_close(&index->file);
}

bool index_save(struct index *index, struct node *root, size_t node_count) {
  if (index->folder == NO_HANDLE) return false;
  if (index->file != NO_HANDLE) {
    tree_walk(root, MARK_SAVE, put_node, index);
    flush(index);
  }
  /* What was loaded is rewritten too, since its end may be torn. */
  if (index->file == NO_HANDLE || index->bytes > index_allowance(index, node_count))
    rewrite(index, root);
  if (index->file == NO_HANDLE) index_remove(index);
  return index->file != NO_HANDLE;
}

void index_remove(struct index *index) {
  handle_close(&index->file);
  index->bytes = index->rewritten_bytes = 0;
  if (index->folder == NO_HANDLE) return;
  (void)file_remove(index->folder, DRAFT_NAME);
  (void)file_remove(index->folder, INDEX_NAME);
}

struct reader {
  const char *next, *end;
  bool is_damaged;
};

static uint64_t get_number(struct reader *reader, uint64_t max) {
  uint64_t number = 0;
  for (unsigned shift = 0; shift < 64 && reader->next < reader->end; shift += 7) {
    uint8_t byte = (uint8_t)*reader->next++;
    number |= (uint64_t)(byte & 0x7f) << shift;
    if (byte & 0x80) continue;
    if (number <= max) return number;
    break;
  }
  reader->is_damaged = true;
  return 0;
}

static const char *get_text(struct reader *reader) {
  const char *text = reader->next, *end = memchr(text, '\0', (size_t)(reader->end - text));
  reader->is_damaged |= !end;
  if (end) reader->next = end + 1;
  return end ? text : "";
}

static struct file_time get_time(struct reader *reader) {
  int64_t seconds = (int64_t)get_number(reader, UINT64_MAX);
  return (struct file_time){seconds, (int32_t)get_number(reader, NANOSECONDS_PER_SECOND - 1)};
}

/* Returns a node with no place in the tree yet. */
static struct node *get_node(struct reader *reader, struct node *parent, const char *name,
                             enum entry_type type) {
  uint64_t flags = get_number(reader, UINT8_MAX);
  struct entry entry = {.type = type, .links = 1};
  entry.mode = (uint32_t)get_number(reader, 07777);
  entry.owner = (uint32_t)get_number(reader, UINT32_MAX);
  entry.group = (uint32_t)get_number(reader, UINT32_MAX);
  entry.size = get_number(reader, INT64_MAX);
  entry.device = get_number(reader, UINT64_MAX);
  entry.number = get_number(reader, UINT64_MAX);
  entry.modified = get_time(reader);
  entry.changed = get_time(reader);
  struct node *node = node_new(parent, name, &entry);
  node->is_racy = flags & FLAG_RACY;
  node->is_protected = flags & FLAG_PROTECTED;
  node->is_listed = flags & FLAG_LISTED;
  node->is_mount = flags & FLAG_MOUNT;
  if (type == ENTRY_LINK) {
    const char *target = get_text(reader);
    if (*target && strlen(target) < PATH_MAX_BYTES) node->target = string_copy(target);
  }
  if (type == ENTRY_FILE) {
    node->contents.digest = get_number(reader, UINT64_MAX);
    node->contents.pack = (uint32_t)get_number(reader, UINT32_MAX);
    node->contents.offset = (uint32_t)get_number(reader, UINT32_MAX);
  }
  return node;
}

struct loader {
  struct node *root;
  size_t node_count, max_nodes;
  struct buffer path;
};

/* The folder that the path lies in, or NULL. `*name` is the path's last name. */
static struct node *find_parent(struct node *folder, char *path, const char **name) {
  for (char *slash; folder && (slash = strchr(path, '/')); path = slash + 1) {
    *slash = '\0';
    folder = node_find(folder, path);
    *slash = '/';
  }
  *name = path;
  return folder && node_is_folder(folder) && folder->depth < TREE_MAX_DEPTH ? folder : NULL;
}

/* A folder that stays one keeps its children. Takes the node. */
static void replace(struct loader *loader, struct node *old, struct node *node) {
  if (old && node_is_folder(old) && node_is_folder(node)) {
    old->entry = node->entry;
    old->is_protected = node->is_protected;
    old->is_listed = node->is_listed;
    old->is_mount = node->is_mount;
    node_free(node);
    return;
  }
  node_put(node->parent, node->name, node);
  loader->node_count += 1 - node_free(old);
  if (node->entry.type == ENTRY_FILE && !node->contents.pack) node_mark(node, MARK_UNPACKED);
}

static bool load_record(struct loader *loader, struct reader *reader) {
  struct buffer *path = &loader->path;
  buffer_truncate(path, (size_t)get_number(reader, path->length));
  buffer_append_string(path, get_text(reader));
  enum entry_type type = (enum entry_type)get_number(reader, ENTRY_DEVICE);
  if (reader->is_damaged || path->length > PATH_MAX_BYTES + TREE_MAX_NAME_BYTES) return false;

  struct node *parent = NULL, *old = loader->root;
  const char *name = "";
  if (path->length > 0) {
    parent = find_parent(loader->root, path->data + 1, &name);
    if (!parent) return type == ENTRY_UNKNOWN; /* it went with its folder */
    if (!path_is_name(name) || strlen(name) > TREE_MAX_NAME_BYTES) return false;
    old = node_find(parent, name);
  } else if (type != ENTRY_FOLDER) {
    return false;
  }
  if (type == ENTRY_UNKNOWN) {
    node_put(parent, name, NULL);
    loader->node_count -= node_free(old);
    return true;
  }
  struct node *node = get_node(reader, parent, name, type);
  bool is_sound = !reader->is_damaged && (old || loader->node_count < loader->max_nodes);
  if (is_sound)
    replace(loader, old, node);
  else
    node_free(node);
  return is_sound;
}

/* Returns the batch's length with its header, or 0. */
static size_t read_batch(handle file, uint64_t offset, char *records, struct reader *reader) {
  uint8_t header[BATCH_HEADER_BYTES];
  size_t length;
  if (file_read(file, offset, header, sizeof header, &length) || length < sizeof header) return 0;
  size_t wanted = bytes_get_u32(header);
  if (wanted == 0 || wanted > MAX_BATCH_BYTES ||
      file_read(file, offset + sizeof header, records, wanted, &length) || length < wanted ||
      bytes_get_u32(header + 4) != (uint32_t)digest_of_bytes(records, length))
    return 0;
  *reader = (struct reader){.next = records, .end = records + length};
  return sizeof header + length;
}

size_t index_load(struct index *index, struct node *root, size_t max_nodes) {
  struct loader loader = {.root = root, .node_count = 1, .max_nodes = max_nodes};
  handle file;
  if (index->folder == NO_HANDLE || file_open(index->folder, INDEX_NAME, &file)) return 1;
  char *records = memory_alloc(MAX_BATCH_BYTES);
  struct reader reader;
  for (size_t length; (length = read_batch(file, index->bytes, records, &reader));) {
    bool is_sound = index->bytes > 0 || (get_number(&reader, UINT64_MAX) == INDEX_FORMAT &&
                                         strcmp(get_text(&reader), index->root) == 0);
    while (is_sound && reader.next < reader.end) is_sound = load_record(&loader, &reader);
    if (!is_sound) break;
    index->bytes += length;
  }
  free(records);
  buffer_fini(&loader.path);
  handle_close(&file);
  return loader.node_count;
}
