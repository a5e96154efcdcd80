#include "runner/search/needle.h"

#include "runner/search/vector.h"

enum { CASE_BIT = 0x20, STRIDE = 4 * VECTOR_BYTES };

/* A rough order, which only affects speed. Few bytes start all of a script's characters. */
static size_t rarity(uint8_t byte) {
  static const char commonest_first[] = " etarnsoi\tlcdpu,.m()_f\"h/g=*-:;0'b1yv2xEATSCIRwk{}";
  const char *found = byte ? strchr(commonest_first, byte) : NULL;
  if (found) return (size_t)(found - commonest_first);
  return byte >= 0xC0 ? 0 : sizeof commonest_first;
}

static void rank_last_byte(struct needle *needle) {
  uint8_t last = (uint8_t)(needle->length - 1);
  size_t own = rarity(needle->bytes[last]);
  if (own > rarity(needle->bytes[needle->rarest])) {
    needle->next_rarest = needle->rarest;
    needle->rarest = last;
  } else if (last == 1 || own >= rarity(needle->bytes[needle->next_rarest])) {
    needle->next_rarest = last;
  }
}

void needle_append(struct needle *needle, const char *bytes, size_t length, bool any_case) {
  for (size_t i = 0; i < length && needle->length < NEEDLE_MAX_BYTES; i++) {
    uint8_t byte = (uint8_t)bytes[i], small = byte | CASE_BIT;
    bool folds = any_case && small >= 'a' && small <= 'z';
    needle->case_bits[needle->length] = folds ? CASE_BIT : 0;
    needle->bytes[needle->length++] = folds ? small : byte;
    needle->is_beyond_ascii |= byte >= 0x80;
    rank_last_byte(needle);
  }
}

static bool is_at(const struct needle *needle, const char *at) {
  for (size_t i = 0; i < needle->length; i++) {
    if (((uint8_t)at[i] | needle->case_bits[i]) != needle->bytes[i]) return false;
  }
  return true;
}

struct probe {
  size_t place;
  vector byte, case_bit;
};

static struct probe probe_of(const struct needle *needle, size_t place) {
  return (struct probe){place, vector_of(needle->bytes[place]),
                        vector_of(needle->case_bits[place])};
}

static inline vector mark_starts(const struct probe *a, const struct probe *b, const char *at) {
  return vector_equal(vector_load(at + a->place) | a->case_bit, a->byte) &
         vector_equal(vector_load(at + b->place) | b->case_bit, b->byte);
}

static const char *check_starts(const struct needle *needle, const char *at, vector marks) {
  while (vector_any(marks)) {
    unsigned place = vector_first(marks);
    if (is_at(needle, at + place)) return at + place;
    marks[place] = 0;
  }
  return NULL;
}

const char *needle_find(const struct needle *needle, const char *from, const char *end) {
  const struct probe a = probe_of(needle, needle->rarest);
  const struct probe b = probe_of(needle, needle->next_rarest);
  for (; end - from >= STRIDE + needle->length; from += STRIDE) {
    if (!vector_any(mark_starts(&a, &b, from) | mark_starts(&a, &b, from + VECTOR_BYTES) |
                    mark_starts(&a, &b, from + 2 * VECTOR_BYTES) |
                    mark_starts(&a, &b, from + 3 * VECTOR_BYTES)))
      continue;
    for (const char *at = from; at < from + STRIDE; at += VECTOR_BYTES) {
      const char *found = check_starts(needle, at, mark_starts(&a, &b, at));
      if (found) return found;
    }
  }
  for (; end - from >= needle->length; from++) {
    if (is_at(needle, from)) return from;
  }
  return end;
}
