/* A glob on the first line, and a path on the second. The simple ones must agree with fnmatch(),
 * and any path with all its bytes escaped must match itself alone. */
#include <fnmatch.h>

#include "fuzz/support/fuzz.h"
#include "runner/search/glob.h"
#include "runner/search/matcher.h"
#include "workspace/escape.h"

enum { MAX_CHECKS = 20, MAX_COMPARED_BYTES = 24 };

static bool within_budget(void *asked) {
  return ++*(unsigned *)asked < MAX_CHECKS;
}

/* MATCH_INTERRUPTED also stands for a glob that is refused. */
static enum match match_glob(const char *glob, const char *path) {
  struct error error = {0};
  unsigned asked = 0;
  struct watchdog watchdog = {within_budget, &asked};
  char *pattern = glob_to_pattern(glob, &error);
  struct matcher *matcher = pattern ? matcher_new(pattern, "glob", watchdog, &error) : NULL;
  free(pattern);
  REQUIRE(matcher ? !error.code : error.code == FAIL_INVALID);
  if (!matcher) return MATCH_INTERRUPTED;
  size_t start = 0;
  enum match match = matcher_find(matcher, &(struct line){.text = path, strlen(path)}, &start);
  REQUIRE(match != MATCH_FOUND || start == 0);
  matcher_free(matcher);
  return match;
}

static bool is_ascii(const char *text) {
  while (*text > 0) text++;
  return !*text;
}

static bool means_the_same_to_fnmatch(const char *glob, const char *path) {
  return is_ascii(glob) && is_ascii(path) && strlen(glob) <= MAX_COMPARED_BYTES &&
         !strpbrk(glob, "[{\\") && !strstr(glob, "**") && *glob != '/' && strncmp(glob, "./", 2);
}

static void check_escaped(const char *path) {
  struct buffer glob = {0};
  for (const char *at = path; *at; at++) buffer_printf(&glob, *at > 0 ? "\\%c" : "%c", *at);
  char *longer = string_format("%s\n", path);
  REQUIRE(match_glob(buffer_string(&glob), path) == MATCH_FOUND);
  REQUIRE(match_glob(buffer_string(&glob), longer) == MATCH_NONE);
  free(longer);
  buffer_fini(&glob);
}

static char *read_spelled(struct input *input) {
  char *line = input_line(input), *spelled = escape_encode(line);
  free(line);
  return spelled;
}

void fuzz(struct input input) {
  char *glob = read_spelled(&input), *path = read_spelled(&input);
  enum match match = match_glob(glob, path);
  if (match != MATCH_INTERRUPTED && means_the_same_to_fnmatch(glob, path)) {
    REQUIRE((match == MATCH_FOUND) == (fnmatch(glob, path, FNM_PATHNAME) == 0));
  }
  REQUIRE(!*path || !glob_names(glob, path) || strstr(glob, path));
  check_escaped(path);
  free(glob);
  free(path);
}
