#include "runner/undo/inventory.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "runner/disk/floor.h"
#include "runner/os/system.h"
#include "runner/undo/path_map.h"
#include "workspace/listing.h"

enum { GRACE_MS = 24 * 60 * 60 * 1000 };

static struct set_size measure(handle sets, const char *name) {
  struct set set;
  struct set_size size = {0};
  if (!set_open(&set, sets, name, SET_READ)) size = set_measure(&set);
  set_close(&set);
  if (size.has_live_link && !set_open(&set, sets, name, SET_OWN)) set_remove_live_links(&set);
  set_close(&set);
  return size;
}

static int compare_times(const void *first, const void *second) {
  const struct inventory_item *a = first, *b = second;
  return a->time_us == b->time_us ? strcmp(a->name, b->name) : a->time_us < b->time_us ? -1 : 1;
}

struct inventory inventory_read(handle sets, const struct inventory *known) {
  struct path_map by_name = {0};
  for (size_t i = 0; i < known->count; i++)
    path_map_set(&by_name, known->items[i].name, &known->items[i]);
  struct listing listing;
  (void)listing_read(&listing, sets);
  struct inventory inventory = {memory_alloc((listing.count + 1) * sizeof *inventory.items), 0};
  for (; inventory.count < listing.count; inventory.count++) {
    const char *name = listing.names[inventory.count];
    const struct inventory_item *old = path_map_get(&by_name, name);
    uint64_t time_us = set_time_us(sets, name);
    bool is_known = old && old->time_us == time_us && !old->size.has_live_link;
    inventory.items[inventory.count] = (struct inventory_item){
        string_copy(name), time_us, is_known ? old->size : measure(sets, name)};
  }
  qsort(inventory.items, inventory.count, sizeof *inventory.items, compare_times);
  listing_fini(&listing);
  path_map_fini(&by_name, NULL);
  return inventory;
}

struct inventory inventory_copy(const struct inventory *source) {
  struct inventory copy = {memory_alloc((source->count + 1) * sizeof *copy.items), source->count};
  for (size_t i = 0; i < source->count; i++) {
    copy.items[i] = source->items[i];
    copy.items[i].name = string_copy(source->items[i].name);
  }
  return copy;
}

void inventory_fini(struct inventory *inventory) {
  for (size_t i = 0; i < inventory->count; i++) free(inventory->items[i].name);
  free(inventory->items);
  *inventory = (struct inventory){0};
}

struct inventory_item *inventory_find(const struct inventory *inventory, const char *name) {
  for (size_t i = inventory->count; i-- > 0;) {
    if (strcmp(inventory->items[i].name, name) == 0) return &inventory->items[i];
  }
  return NULL;
}

int inventory_evict(struct inventory *inventory, handle sets, size_t index) {
  struct inventory_item *item = &inventory->items[index];
  int problem = set_remove(sets, item->name);
  if (problem && problem != ENOENT) return problem;
  floor_adjust_quota((int64_t)set_total_bytes(item->size));
  free(item->name);
  memmove(item, item + 1, (--inventory->count - index) * sizeof *item);
  return 0;
}

static uint64_t age_ms(const struct inventory_item *item, uint64_t now_ms) {
  uint64_t time_ms = item->time_us / 1000;
  return now_ms > time_ms ? now_ms - time_ms : 0;
}

static uint64_t counted_contents(const struct inventory_item *item, uint64_t now_ms) {
  return item->size.kept + (age_ms(item, now_ms) < GRACE_MS ? 0 : item->size.deleted);
}

uint64_t inventory_counted_bytes(const struct inventory *inventory) {
  uint64_t bytes = 0, now_ms = clock_wall_ms();
  for (size_t i = 0; i < inventory->count; i++)
    bytes += counted_contents(&inventory->items[i], now_ms) + inventory->items[i].size.overhead;
  return bytes;
}

uint64_t inventory_total_bytes(const struct inventory *inventory) {
  uint64_t bytes = 0;
  for (size_t i = 0; i < inventory->count; i++) bytes += set_total_bytes(inventory->items[i].size);
  return bytes;
}

void inventory_trim(struct inventory *inventory, handle sets, struct limits limits) {
  uint64_t now_ms = clock_wall_ms();
  /* A set that can never fit goes first, or it would take all older ones with it. */
  for (size_t i = 0; i < inventory->count;) {
    const struct inventory_item *item = &inventory->items[i];
    bool must_go = age_ms(item, now_ms) > limits.max_age_ms ||
                   counted_contents(item, now_ms) > limits.max_bytes;
    if (!must_go || inventory_evict(inventory, sets, i)) i++;
  }
  /* The newest stays: its contents fit, and its journal is not worth the whole set. */
  uint64_t bytes = inventory_counted_bytes(inventory) + limits.reserved_bytes;
  for (size_t i = 0; i + 1 < inventory->count && bytes > limits.max_bytes;) {
    struct inventory_item item = inventory->items[i];
    uint64_t contents = counted_contents(&item, now_ms);
    bool has_grace = contents == 0 && item.size.deleted > 0;
    if (has_grace || inventory_evict(inventory, sets, i))
      i++;
    else
      bytes -= contents + item.size.overhead;
  }
}
