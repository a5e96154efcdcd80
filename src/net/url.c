#include "net/url.h"

#include <stdbool.h>
#include <string.h>

static bool is_unreserved(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') ||
         strchr("-._~", c);
}

void url_append_escaped(struct buffer *url, const char *text) {
  for (; *text; text++) {
    if (is_unreserved(*text)) {
      buffer_append(url, text, 1);
    } else {
      buffer_printf(url, "%%%02X", (unsigned char)*text);
    }
  }
}
