#include "runner/search/os/gb18030.h"

#include <errno.h>
#include <iconv.h>

#include "workspace/utf8.h"

size_t gb18030_decode(const char *bytes, size_t length, struct buffer *text, size_t *errors) {
  iconv_t converter = iconv_open("UTF-8", "GB18030");
  if (converter == (iconv_t)-1) {
    *errors += length;
    return length;
  }
  char *input = (char *)bytes;
  size_t left = length;
  while (left > 0) {
    size_t space = left * UTF8_MAX_BYTES;
    char *output = buffer_reserve(text, space);
    int problem = iconv(converter, &input, &left, &output, &space) == (size_t)-1 ? errno : 0;
    buffer_truncate(text, (size_t)(output - text->data));
    if (problem != EILSEQ) break;
    utf8_append(text, UTF8_REPLACEMENT);
    ++*errors;
    input++;
    left--;
  }
  (void)iconv_close(converter);
  return length - left;
}
