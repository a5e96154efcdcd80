#include "runner/os/descriptors.h"

void descriptors_raise_limit(void) {}

void descriptors_set_limit(uint64_t soft) {
  (void)soft;
}

bool descriptors_are_scarce(void) {
  return false;
}

size_t descriptors_for_holding(void) {
  return 0;
}
