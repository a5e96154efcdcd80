/* Big-endian numbers, as every framing here writes them. */
#pragma once

#include <stdint.h>

static inline uint32_t bytes_get_u32(const void *source) {
  const uint8_t *bytes = source;
  return (uint32_t)bytes[0] << 24 | (uint32_t)bytes[1] << 16 | (uint32_t)bytes[2] << 8 | bytes[3];
}

static inline void bytes_put_u32(void *destination, uint32_t value) {
  uint8_t *bytes = destination;
  bytes[0] = (uint8_t)(value >> 24);
  bytes[1] = (uint8_t)(value >> 16);
  bytes[2] = (uint8_t)(value >> 8);
  bytes[3] = (uint8_t)value;
}
