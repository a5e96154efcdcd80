#include "workspace/os/syntax.h"

#include "core/memory.h"

char *syntax_import(const char *path) {
  return string_copy(path);
}

size_t syntax_anchor_length(const char *path) {
  return path[0] == '/' ? 1 : 0;
}

bool syntax_is_share(const char *path) {
  (void)path;
  return false;
}
