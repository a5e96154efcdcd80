#include "runner/undo/path_map.h"

#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "runner/undo/change.h"

enum { FIRST_CAPACITY = 16 };

static struct path_slot *find(const struct path_map *map, const char *key) {
  for (size_t i = (size_t)digest_of_bytes(key, strlen(key));; i++) {
    struct path_slot *slot = &map->slots[i & (map->capacity - 1)];
    if (!slot->key || strcmp(slot->key, key) == 0) return slot;
  }
}

static void grow(struct path_map *map) {
  struct path_map old = *map;
  map->capacity = old.capacity ? old.capacity * 2 : FIRST_CAPACITY;
  map->slots = memory_alloc(map->capacity * sizeof *map->slots);
  for (size_t i = 0; i < old.capacity; i++) {
    if (old.slots[i].key) *find(map, old.slots[i].key) = old.slots[i];
  }
  free(old.slots);
}

void *path_map_get(const struct path_map *map, const char *key) {
  return map->count > 0 ? find(map, key)->value : NULL;
}

void path_map_set(struct path_map *map, const char *key, void *value) {
  if (map->count * 2 >= map->capacity) grow(map);
  struct path_slot *slot = find(map, key);
  if (!slot->key) {
    slot->key = string_copy(key);
    map->count++;
  }
  slot->value = value;
}

void path_map_fini(struct path_map *map, void (*release)(void *value)) {
  for (size_t i = 0; i < map->capacity; i++) {
    if (release && map->slots[i].key) release(map->slots[i].value);
    free(map->slots[i].key);
  }
  free(map->slots);
  *map = (struct path_map){0};
}
