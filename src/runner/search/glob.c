#include "runner/search/glob.h"

#include <string.h>

#include "core/buffer.h"

/* What may stand beside a whole component. strchr() also finds the NUL at the end. */
static const char EDGES[] = "/{,}";

static void append_literal(struct buffer *pattern, char byte) {
  if (strchr("\\^$.|?*+()[]{}-:", byte)) buffer_append_string(pattern, "\\");
  buffer_append(pattern, &byte, 1);
}

/* The "]" that closes the class at `start`, or NULL. One that comes first is a member. */
static const char *class_end(const char *start) {
  const char *at = start + 1;
  if (*at == '!' || *at == '^') at++;
  for (const char *first = at; *at; at++) {
    if (*at == ']' && at > first) return at;
    const char *name_end = strncmp(at, "[:", 2) == 0 ? strstr(at + 2, ":]") : NULL;
    if (name_end)
      at = name_end + 1;
    else if (*at == '\\' && at[1])
      at++;
  }
  return NULL;
}

/* Each of these returns where the glob goes on. */

static const char *append_class(struct buffer *pattern, const char *at) {
  const char *end = class_end(at++);
  if (!end) {
    append_literal(pattern, '[');
    return at;
  }
  bool negated = *at == '!' || *at == '^';
  buffer_append_string(pattern, negated ? "(?!/)[^" : "(?!/)[");
  for (at += negated; at < end; at++) {
    if (*at == '\\')
      append_literal(pattern, *++at);
    else
      buffer_append(pattern, at, 1);
  }
  buffer_append_string(pattern, "]");
  return end + 1;
}

static const char *append_stars(struct buffer *pattern, const char *at, bool starts_component) {
  const char *end = at + strspn(at, "*");
  bool crosses_folders = end - at > 1 && starts_component && strchr(EDGES, *end);
  if (crosses_folders && *end == '/') {
    buffer_append_string(pattern, "(?:.*/)?");
    return end + 1;
  }
  buffer_append_string(pattern, crosses_folders ? ".*" : "[^/]*");
  return end;
}

static const char *append_single(struct buffer *pattern, const char *at, unsigned *open_braces) {
  if (*at == '?') {
    buffer_append_string(pattern, "[^/]");
  } else if (*at == '{') {
    ++*open_braces;
    buffer_append_string(pattern, "(?:");
  } else if (*open_braces > 0 && *at == ',') {
    buffer_append_string(pattern, "|");
  } else if (*open_braces > 0 && *at == '}') {
    --*open_braces;
    buffer_append_string(pattern, ")");
  } else {
    if (*at == '\\' && at[1]) at++;
    append_literal(pattern, *at);
  }
  return at + 1;
}

char *glob_to_pattern(const char *glob, struct error *error) {
  if (strncmp(glob, "./", 2) == 0) glob++;
  if (*glob == '/') glob++;
  struct buffer pattern = {0};
  unsigned open_braces = 0;
  buffer_append_string(&pattern, "(?s)\\A");
  for (const char *at = glob; *at;) {
    if (*at == '*')
      at = append_stars(&pattern, at, at == glob || strchr(EDGES, at[-1]));
    else if (*at == '[')
      at = append_class(&pattern, at);
    else
      at = append_single(&pattern, at, &open_braces);
  }
  buffer_append_string(&pattern, "\\z");
  if (open_braces == 0) return buffer_take(&pattern);
  buffer_fini(&pattern);
  error_set(error, FAIL_INVALID, "search: the glob has a { with no }");
  return NULL;
}

bool glob_names(const char *glob, const char *name) {
  for (const char *at = glob; (at = strstr(at, name)); at++) {
    if ((at == glob || strchr(EDGES, at[-1])) && strchr(EDGES, at[strlen(name)])) return true;
  }
  return false;
}
