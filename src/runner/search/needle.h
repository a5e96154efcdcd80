/* Finds a short text at the speed of memory. It does no I/O. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { NEEDLE_MAX_BYTES = 32 };

/* All zeroes is an empty one. */
struct needle {
  uint8_t bytes[NEEDLE_MAX_BYTES];
  uint8_t case_bits[NEEDLE_MAX_BYTES]; /* 0x20 for an ASCII letter that matches in either case */
  uint8_t length;
  uint8_t rarest, next_rarest; /* the places that are compared first */
  bool is_beyond_ascii;
};

/* What does not fit is dropped. */
void needle_append(struct needle *, const char *bytes, size_t length, bool any_case);
/* Where it first starts, or `end`. It must not be empty. */
const char *needle_find(const struct needle *, const char *from, const char *end);
