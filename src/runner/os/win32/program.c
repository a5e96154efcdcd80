#include "runner/os/program.h"

#include "core/attributes.h"
#include "workspace/os/win32/native.h"
#include "workspace/path.h"

/* main() gets its arguments in the system's code page, which cannot spell every path. */
const char *program_path(const char *first_argument) {
  wide_char native[PATH_MAX_BYTES];
  const char *path =
      GetModuleFileNameW(NULL, native, COUNT_OF(native)) ? native_import(native) : NULL;
  return path ? path : first_argument;
}
