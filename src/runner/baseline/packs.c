#include "runner/baseline/packs.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "runner/disk/floor.h"
#include "runner/disk/os/file.h"
#include "workspace/listing.h"

enum {
  PACK_BYTES = 16 * 1024 * 1024,
  CHUNK_BYTES = DIGEST_MAX_BYTES,
  MIN_CLONED_BYTES = 64 * 1024, /* less is quicker to copy */
  MIN_WASTED_BYTES = 64 * 1024,
  ID_DIGITS = 8,
};

#define PREFIX "pack-"

struct pack_name {
  char text[sizeof PREFIX + ID_DIGITS];
};

static struct pack_name name_of(uint32_t id) {
  struct pack_name name;
  snprintf(name.text, sizeof name.text, PREFIX "%08" PRIx32, id);
  return name;
}

/* 0 for any other name. */
static uint32_t id_of(const char *name) {
  if (strncmp(name, PREFIX, strlen(PREFIX)) != 0) return 0;
  uint32_t id = (uint32_t)strtoul(name + strlen(PREFIX), NULL, 16);
  return strcmp(name, name_of(id).text) == 0 ? id : 0;
}

bool packs_own(const char *name) {
  return id_of(name) != 0;
}

static int compare_ids(const void *id, const void *pack) {
  uint32_t a = *(const uint32_t *)id, b = ((const struct pack *)pack)->id;
  return (a > b) - (a < b);
}

static struct pack *find(const struct packs *packs, uint32_t id) {
  if (packs->count == 0) return NULL;
  return bsearch(&id, packs->items, packs->count, sizeof *packs->items, compare_ids);
}

static void append(struct packs *packs, uint32_t id, uint64_t bytes) {
  packs->items = memory_resize(packs->items, (packs->count + 1) * sizeof *packs->items);
  packs->items[packs->count++] = (struct pack){.id = id, .bytes = bytes};
  packs->bytes += bytes;
  packs->last_id = id;
}

static bool is_packed(const struct node *node) {
  return node->entry.type == ENTRY_FILE && node->contents.pack;
}

static void lose_copy(struct node *node) {
  node->contents.pack = 0;
  node->contents.loss = LOSS_NO_BASELINE;
  node_mark(node, MARK_UNPACKED | MARK_SAVE);
}

static enum walk_verdict claim_copy(void *context, struct node *node) {
  if (!is_packed(node)) return WALK_KEEP_MARK;
  struct packs *packs = context;
  struct pack *pack = find(packs, node->contents.pack);
  /* The index may name a pack that has gone, and a new one must not be taken for it. */
  if (node->contents.pack > packs->last_id) packs->last_id = node->contents.pack;
  if (pack && node->entry.size <= pack->bytes &&
      node->contents.offset <= pack->bytes - node->entry.size)
    pack->live_bytes += node->entry.size;
  else
    lose_copy(node);
  return WALK_KEEP_MARK;
}

void packs_init(struct packs *packs, handle folder, struct node *root) {
  *packs = (struct packs){.folder = folder, .writing = NO_HANDLE, .reading = NO_HANDLE};
  packs->chunk = memory_alloc(CHUNK_BYTES);
  struct listing listing = {0};
  if (folder != NO_HANDLE) (void)listing_read(&listing, folder);
  for (size_t i = 0; i < listing.count; i++) {
    struct entry entry;
    uint32_t id = id_of(listing.names[i]);
    if (id && !folder_stat(folder, listing.names[i], &entry)) append(packs, id, entry.size);
  }
  listing_fini(&listing);
  tree_walk(root, 0, claim_copy, packs);
}

void packs_fini(struct packs *packs) {
  handle_close(&packs->writing);
  handle_close(&packs->reading);
  free(packs->items);
  free(packs->chunk);
  *packs = (struct packs){.folder = NO_HANDLE, .writing = NO_HANDLE, .reading = NO_HANDLE};
}

static int start_pack(struct packs *packs) {
  handle_close(&packs->writing);
  uint32_t id = packs->last_id + 1;
  if (packs->folder == NO_HANDLE || id == 0) return EROFS;
  int problem = file_create(packs->folder, name_of(id).text, true, &packs->writing);
  if (!problem) append(packs, id, 0);
  return problem;
}

static bool append_clone(struct packs *packs, struct node *node, handle file, uint64_t *offset) {
  if (packs->cannot_clone || node->entry.size < MIN_CLONED_BYTES || node->is_racy) return false;
  uint64_t aligned = (*offset + CLONE_ALIGNMENT - 1) / CLONE_ALIGNMENT * CLONE_ALIGNMENT;
  packs->cannot_clone = file_append_clone(packs->writing, aligned, file) != 0;
  if (!packs->cannot_clone) *offset = aligned;
  return !packs->cannot_clone;
}

/* It gives the digest of a file that fits in one chunk. */
static int append_copy(struct packs *packs, uint64_t size, handle file, uint64_t *digest) {
  char *chunk = packs->chunk;
  uint64_t done = 0;
  do {
    size_t wanted = size - done < CHUNK_BYTES ? (size_t)(size - done) : CHUNK_BYTES, length;
    if (file_read(file, done, chunk, wanted, &length)) return EACCES;
    if (length < wanted) return EAGAIN;
    int problem = floor_write(packs->writing, chunk, length, false);
    if (problem) return problem;
    floor_adjust_quota(-(int64_t)length);
    if (length == size) *digest = digest_of_bytes(chunk, length);
    done += length;
  } while (done < size);
  return 0;
}

static void grow_last(struct packs *packs, uint64_t bytes) {
  struct pack *pack = &packs->items[packs->count - 1];
  packs->bytes += bytes - pack->bytes;
  pack->bytes = bytes;
}

int packs_add(struct packs *packs, struct node *node, handle file) {
  bool has_room = packs->writing != NO_HANDLE && packs->items[packs->count - 1].bytes < PACK_BYTES;
  int problem = has_room ? 0 : start_pack(packs);
  if (problem) return problem;

  struct pack *pack = &packs->items[packs->count - 1];
  uint64_t offset = pack->bytes, size = node->entry.size, digest = 0;
  if (!append_clone(packs, node, file, &offset)) problem = append_copy(packs, size, file, &digest);
  if (!problem && !digest) digest = digest_of_file(file, size);
  struct entry now;
  if (!problem && (handle_stat(file, &now) || !entry_is_unwritten(&now, &node->entry)))
    problem = EAGAIN;
  if (problem) {
    if (handle_stat(packs->writing, &now))
      handle_close(&packs->writing);
    else
      grow_last(packs, now.size);
    return problem;
  }
  grow_last(packs, offset + size);
  pack->live_bytes += size;
  node->contents.pack = pack->id;
  node->contents.offset = (uint32_t)offset;
  node->contents.digest = digest;
  node_mark(node, MARK_SAVE);
  return 0;
}

void packs_release(struct packs *packs, struct node *node) {
  if (!is_packed(node)) return;
  struct pack *pack = find(packs, node->contents.pack);
  if (pack) pack->live_bytes -= node->entry.size;
  node->contents.pack = 0;
}

handle packs_open(struct packs *packs, const struct node *node) {
  if (packs->reading == NO_HANDLE || packs->reading_id != node->contents.pack) {
    handle_close(&packs->reading);
    packs->reading_id = node->contents.pack;
    (void)file_open(packs->folder, name_of(packs->reading_id).text, &packs->reading);
  }
  return packs->reading;
}

bool packs_match(struct packs *packs, const struct node *node, handle pack, handle file) {
  enum { HALF = CHUNK_BYTES / 2 };
  char *copy = packs->chunk, *bytes = packs->chunk + HALF;
  for (uint64_t done = 0, size = node->entry.size; done < size; done += HALF) {
    size_t wanted = size - done < HALF ? (size_t)(size - done) : HALF, copied, length;
    if (file_read(pack, node->contents.offset + done, copy, wanted, &copied) ||
        file_read(file, done, bytes, wanted, &length) || copied < wanted || length < wanted ||
        memcmp(copy, bytes, wanted) != 0)
      return false;
  }
  return true;
}

static enum walk_verdict check_copy(void *packs, struct node *node) {
  if (is_packed(node) && !find(packs, node->contents.pack)) lose_copy(node);
  return WALK_KEEP_MARK;
}

static void remove_at(struct packs *packs, size_t index) {
  struct pack *pack = &packs->items[index];
  handle_close(&packs->reading);
  if (index + 1 == packs->count) handle_close(&packs->writing);
  (void)file_remove(packs->folder, name_of(pack->id).text);
  packs->bytes -= pack->bytes;
  memmove(pack, pack + 1, (--packs->count - index) * sizeof *pack);
}

void packs_remove_sparse(struct packs *packs, struct node *root) {
  size_t count = packs->count;
  for (size_t i = count; i-- > 0;) {
    const struct pack *pack = &packs->items[i];
    uint64_t wasted = pack->bytes > pack->live_bytes ? pack->bytes - pack->live_bytes : 0;
    bool is_open = i + 1 == count && packs->writing != NO_HANDLE;
    if (wasted > pack->live_bytes && (wasted >= MIN_WASTED_BYTES || !is_open)) remove_at(packs, i);
  }
  if (packs->count < count) tree_walk(root, 0, check_copy, packs);
}

void packs_shrink(struct packs *packs, struct node *root, uint64_t max_bytes) {
  size_t count = packs->count;
  while (packs->count > 0 && (packs->bytes > max_bytes || max_bytes == 0))
    remove_at(packs, packs->count - 1);
  if (packs->count < count) tree_walk(root, 0, check_copy, packs);
}
