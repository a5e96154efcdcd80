#define _CRT_RAND_S
#include "runner/jobs/os/stamp.h"

#include <stdlib.h>

#include "workspace/os/win32/native.h"

uint64_t stamp_time_ms(void) {
  FILETIME now;
  GetSystemTimePreciseAsFileTime(&now);
  uint64_t ticks = (uint64_t)now.dwHighDateTime << 32 | now.dwLowDateTime;
  return ticks / (TICKS_PER_SECOND / 1000) - SECONDS_BEFORE_1970 * 1000;
}

bool stamp_random(uint32_t *value) {
  return rand_s(value) == 0;
}
