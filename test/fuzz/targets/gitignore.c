/* A path on the first line, and then a .gitignore file. A simple rule must agree with fnmatch(),
 * and a last rule that spells out the path must win. */
#include <fnmatch.h>

#include "fuzz/support/fuzz.h"
#include "runner/search/gitignore.h"

static bool always(void *context) {
  (void)context;
  return true;
}

enum verdict { VERDICT_NONE, VERDICT_IGNORE, VERDICT_KEEP };

/* Empties `contents`. */
static enum verdict judge(struct buffer *contents, const char *path) {
  struct gitignore rules;
  gitignore_init(&rules, contents);
  const struct ignore_rule *rule =
      gitignore_find(&rules, path, true, (struct watchdog){always, NULL});
  enum verdict verdict = !rule ? VERDICT_NONE : rule->keeps ? VERDICT_KEEP : VERDICT_IGNORE;
  gitignore_fini(&rules);
  return verdict;
}

void fuzz(struct input input) {
  char *path = input_line(&input);
  struct buffer contents = {0};
  buffer_append(&contents, input.bytes, input.length);
  (void)judge(&contents, path);

  buffer_append(&contents, input.bytes, input.length);
  buffer_append_string(&contents, "\n!/");
  for (const char *at = path; *at; at++) buffer_printf(&contents, "\\%c", *at);
  enum verdict verdict = judge(&contents, path);
  REQUIRE(!*path || strchr("/\r", path[strlen(path) - 1]) || verdict == VERDICT_KEEP);

  char *rule = input_line(&input);
  if (*path && *rule && is_made_of(rule, "abc./*?") && is_made_of(path, "abc./") &&
      !strstr(rule, "**") && rule[strlen(rule) - 1] != '/') {
    buffer_printf(&contents, "/%s", rule);
    REQUIRE((judge(&contents, path) == VERDICT_IGNORE) == (fnmatch(rule, path, FNM_PATHNAME) == 0));
  }
  free(rule);
  free(path);
}
