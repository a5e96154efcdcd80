#include "runner/search/os/posix/iconv_library.h"

bool iconv_library_find(struct iconv_library *library) {
  *library = (struct iconv_library){iconv_open, iconv, iconv_close};
  return true;
}
