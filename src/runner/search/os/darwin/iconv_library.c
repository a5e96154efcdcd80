#include "runner/search/os/posix/iconv_library.h"

#include <dlfcn.h>

/* Every Mac has the library, but linking to it would take Apple's SDK. It stays loaded. */
bool iconv_library_find(struct iconv_library *library) {
  void *image = dlopen("/usr/lib/libiconv.2.dylib", RTLD_LAZY);
  if (!image) return false;
  library->open = dlsym(image, "iconv_open");
  library->convert = dlsym(image, "iconv");
  library->close = dlsym(image, "iconv_close");
  return library->open && library->convert && library->close;
}
