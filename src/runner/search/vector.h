/* Sixteen bytes at a time, which compilers turn into SSE2 or NEON. musl's memchr() takes eight, and
 * its memmem() one. Every target is little-endian. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum { VECTOR_BYTES = 16 };

typedef uint8_t vector __attribute__((vector_size(VECTOR_BYTES)));
typedef uint64_t vector_halves __attribute__((vector_size(VECTOR_BYTES)));

static inline vector vector_load(const char *bytes) {
  vector loaded;
  __builtin_memcpy(&loaded, bytes, sizeof loaded);
  return loaded;
}

static inline vector vector_of(uint8_t byte) {
  return (vector){0} + byte;
}

/* 0xFF in each place where they are equal, and 0 elsewhere. */
static inline vector vector_equal(vector a, vector b) {
  return (vector)(a == b);
}

static inline bool vector_any(vector marks) {
  return (((vector_halves)marks)[0] | ((vector_halves)marks)[1]) != 0;
}

/* These two give the place of a byte that is not 0. There must be one. */

static inline unsigned vector_first(vector marks) {
  vector_halves halves = (vector_halves)marks;
  return (unsigned)(halves[0] ? __builtin_ctzll(halves[0]) : 64 + __builtin_ctzll(halves[1])) / 8;
}

static inline unsigned vector_last(vector marks) {
  vector_halves halves = (vector_halves)marks;
  int bit = halves[1] ? 127 - __builtin_clzll(halves[1]) : 63 - __builtin_clzll(halves[0]);
  return (unsigned)bit / 8;
}
