/* A hash table from text to a pointer. All zeroes is an empty one. */
#pragma once

#include <stddef.h>

struct path_slot {
  char *key; /* NULL in a free slot */
  void *value;
};

struct path_map {
  struct path_slot *slots;
  size_t capacity, count;
};

/* NULL for an unknown key. */
void *path_map_get(const struct path_map *, const char *key);
/* Copies the key. */
void path_map_set(struct path_map *, const char *key, void *value);
/* `release` gets each value, unless it is NULL. Leaves the map empty. */
void path_map_fini(struct path_map *, void (*release)(void *value));
