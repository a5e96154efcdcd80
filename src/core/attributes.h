#pragma once

#include <stddef.h>

#define PRINTF_LIKE(format_index, first_index)                                                     \
  __attribute__((format(printf, format_index, first_index)))

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

#define container_of(pointer, type, member)                                                        \
  ((type *)(void *)((char *)(pointer)-offsetof(type, member)))

static inline size_t size_min(size_t a, size_t b) {
  return a < b ? a : b;
}
