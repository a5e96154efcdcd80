/* SHA-256, as FIPS 180-4 defines it. The loader links no library. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { SHA256_BLOCK_BYTES = 64, SHA256_DIGITS = 64 };

struct sha256 {
  uint32_t state[8];
  uint8_t block[SHA256_BLOCK_BYTES];
  uint64_t length;
};

void sha256_init(struct sha256 *);
void sha256_update(struct sha256 *, const void *bytes, size_t length);
/* Gives the digest in hexadecimal, with no NUL. */
void sha256_finish(struct sha256 *, char digits[SHA256_DIGITS]);
