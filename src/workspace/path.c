#include "workspace/path.h"

#include <string.h>

#include "core/memory.h"
#include "workspace/os/syntax.h"

bool path_ends_with(const char *path, const char *end) {
  size_t length = strlen(path), end_length = strlen(end);
  return length >= end_length && strcmp(path + length - end_length, end) == 0;
}

char *path_join(const char *folder, const char *rest) {
  return string_format("%s%s%s", folder, path_ends_with(folder, "/") || !*rest ? "" : "/", rest);
}

char *path_from(const char *base, const char *path) {
  if (syntax_anchor_length(path) > 0) return string_copy(path);
  if (*path != '/') return path_join(base, path);
  return string_format("%.*s%s", (int)syntax_anchor_length(base), base, path + 1);
}

char *path_expand(const char *path, const char *base, const char *home) {
  if (strcmp(path, "~") == 0) return string_copy(home);
  if (strncmp(path, "~/", 2) == 0) return path_join(home, path + 2);
  return path_from(base, path);
}

bool path_is_name(const char *text) {
  return *text && !strchr(text, '/') && strcmp(text, ".") != 0 && strcmp(text, "..") != 0;
}

char *path_parent(const char *path) {
  size_t anchor = syntax_anchor_length(path);
  const char *slash = strrchr(path + anchor, '/');
  return string_copy_n(path, slash ? (size_t)(slash - path) : anchor);
}

bool path_ascend(char *path) {
  char *rest = path + syntax_anchor_length(path), *slash = strrchr(rest, '/');
  if (!*rest) return false;
  *(slash ? slash : rest) = '\0';
  return true;
}

size_t path_depth(const char *path) {
  const char *rest = path + syntax_anchor_length(path);
  size_t depth = *rest ? 1 : 0;
  for (; *rest; rest++) depth += *rest == '/';
  return depth;
}

static int lower_case(char letter) {
  return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
}

bool path_starts_any_case(const char *text, const char *prefix) {
  for (; *prefix; text++, prefix++) {
    if (lower_case(*text) != lower_case(*prefix)) return false;
  }
  return true;
}

/* `path` starts with `folder`. The match counts only if it ends where a component does. */
static const char *after_folder(const char *path, const char *folder) {
  const char *rest = path + strlen(folder);
  if (!*rest || path_ends_with(folder, "/")) return rest;
  return *rest == '/' ? rest + 1 : NULL;
}

const char *path_below(const char *path, const char *folder) {
  return strncmp(path, folder, strlen(folder)) == 0 ? after_folder(path, folder) : NULL;
}

const char *path_below_any_case(const char *path, const char *folder) {
  return path_starts_any_case(path, folder) ? after_folder(path, folder) : NULL;
}
