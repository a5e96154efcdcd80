#pragma once

#include <iconv.h>
#include <stdbool.h>

struct iconv_library {
  iconv_t (*open)(const char *to, const char *from);
  size_t (*convert)(iconv_t, char **input, size_t *left, char **output, size_t *space);
  int (*close)(iconv_t);
};

bool iconv_library_find(struct iconv_library *);
