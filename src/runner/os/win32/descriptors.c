#include "runner/os/descriptors.h"

void descriptors_raise_limit(void) {}

void descriptors_set_limit(uint64_t soft) {
  (void)soft;
}

bool descriptors_are_scarce(void) {
  return false;
}
