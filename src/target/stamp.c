#include "target/stamp.h"

#include <string.h>

enum { HASH_LENGTH = 8 };

static bool has_privilege(const char *stamp, const char *hash) {
  size_t length = strlen(stamp);
  for (size_t at = HASH_LENGTH; at + HASH_LENGTH <= length; at += HASH_LENGTH) {
    if (strncmp(stamp + at, hash, HASH_LENGTH) == 0) return true;
  }
  return false;
}

bool stamp_is_within(const char *stamp, const char *allowed) {
  size_t length = strlen(stamp);
  for (size_t at = HASH_LENGTH; at < length; at += HASH_LENGTH) {
    if (!has_privilege(allowed, stamp + at)) return false;
  }
  return true;
}
