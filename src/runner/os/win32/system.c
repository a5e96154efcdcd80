#define _CRT_RAND_S
#include "runner/os/system.h"

#include <stdlib.h>

#include "core/attributes.h"
#include "workspace/os/win32/native.h"
#include "workspace/path.h"

uint64_t clock_wall_ms(void) {
  FILETIME now;
  GetSystemTimePreciseAsFileTime(&now);
  uint64_t ticks = (uint64_t)now.dwHighDateTime << 32 | now.dwLowDateTime;
  return ticks / (TICKS_PER_SECOND / 1000) - SECONDS_BEFORE_1970 * 1000;
}

bool random_u32(uint32_t *value) {
  return rand_s(value) == 0;
}

/* main() gets its arguments in the system's code page, which cannot spell every path. */
const char *program_path(const char *first_argument) {
  wide_char native[PATH_MAX_BYTES];
  const char *path =
      GetModuleFileNameW(NULL, native, COUNT_OF(native)) ? native_import(native) : NULL;
  return path ? path : first_argument;
}

bool process_limit_file_size(uint64_t bytes) {
  (void)bytes;
  return false;
}

/* No sandbox runs Windows, so there is no PID 1 to be. */
int init_main(void) {
  return EXIT_FAILURE;
}
