/* Git compares bytes, and has no braces. A file can hold thousands of rules and a tree thousands of
 * files, so they are matched as they stand and not compiled as globs are. */
#include "runner/search/gitignore.h"

#include <ctype.h>
#include <stdint.h>
#include <string.h>

#include "workspace/path.h"

enum { STEPS_PER_QUESTION = 1024 * 1024 };

/* Spaces at the end count only after a backslash. */
static size_t trimmed_length(const char *line) {
  size_t length = 0;
  for (size_t at = 0; line[at]; at++) {
    bool is_escape = line[at] == '\\' && line[at + 1];
    at += is_escape;
    if (is_escape || line[at] != ' ') length = at + 1;
  }
  return length;
}

static void add_rule(struct gitignore *gitignore, char *line) {
  if (*line == '#') return;
  struct ignore_rule rule = {.keeps = *line == '!'};
  line += rule.keeps;
  size_t length = trimmed_length(line);
  rule.needs_folder = length > 0 && line[length - 1] == '/';
  line[length - rule.needs_folder] = '\0';
  rule.is_anchored = strchr(line, '/') != NULL;
  rule.pattern = line + (*line == '/');
  rule.length = strlen(rule.pattern);
  if (rule.length > 0 && rule.length <= PATH_MAX_BYTES)
    buffer_append(&gitignore->rules, &rule, sizeof rule);
}

void gitignore_init(struct gitignore *gitignore, struct buffer *contents) {
  *gitignore = (struct gitignore){.text = *contents};
  *contents = (struct buffer){0};
  buffer_append_string(&gitignore->text, "\n");
  char *line = gitignore->text.data, *end = line + gitignore->text.length;
  if (strncmp(line, "\xEF\xBB\xBF", 3) == 0) line += 3;
  for (char *ending; (ending = memchr(line, '\n', (size_t)(end - line))); line = ending + 1) {
    ending[ending > line && ending[-1] == '\r' ? -1 : 0] = '\0';
    add_rule(gitignore, line);
  }
}

void gitignore_fini(struct gitignore *gitignore) {
  buffer_fini(&gitignore->text);
  buffer_fini(&gitignore->rules);
}

/* Takes a name such as "[:digit:]", or returns NULL. */
static const char *take_named_set(const char *at, uint8_t byte, bool *found) {
  static const struct {
    const char *name;
    int (*holds)(int);
  } sets[] = {
      {"[:alnum:]", isalnum}, {"[:alpha:]", isalpha}, {"[:blank:]", isblank},
      {"[:cntrl:]", iscntrl}, {"[:digit:]", isdigit}, {"[:graph:]", isgraph},
      {"[:lower:]", islower}, {"[:print:]", isprint}, {"[:punct:]", ispunct},
      {"[:space:]", isspace}, {"[:upper:]", isupper}, {"[:xdigit:]", isxdigit},
  };
  for (size_t i = 0; *at == '[' && i < COUNT_OF(sets); i++) {
    if (strncmp(at, sets[i].name, strlen(sets[i].name)) != 0) continue;
    *found |= byte < 0x80 && sets[i].holds(byte);
    return at + strlen(sets[i].name);
  }
  return NULL;
}

static uint8_t take_byte(const char **at) {
  if (**at == '\\') ++*at;
  return **at ? (uint8_t) * (*at)++ : 0;
}

/* These two return where the pattern goes on if the byte matches, and else NULL. */

static const char *take_set(const char *at, uint8_t byte) {
  bool is_negated = *at == '!' || *at == '^', found = false;
  at += is_negated;
  for (const char *first = at; *at && (*at != ']' || at == first);) {
    const char *after_name = take_named_set(at, byte, &found);
    if (after_name) {
      at = after_name;
      continue;
    }
    uint8_t low = take_byte(&at), high = low;
    if (at[0] == '-' && at[1] && at[1] != ']') {
      at++;
      high = take_byte(&at);
    }
    found |= byte == low || (byte > low && byte <= high);
  }
  return *at && found != is_negated ? at + 1 : NULL;
}

static const char *take_one(const char *at, uint8_t byte) {
  if (*at == '?') return byte == '/' ? NULL : at + 1;
  if (*at == '[') return byte == '/' ? NULL : take_set(at + 1, byte);
  return take_byte(&at) == byte ? at : NULL;
}

/* Where to go on after a mismatch, with one more byte or one more folder taken by the stars. */
struct retry {
  const char *pattern, *path;
};

/* Only the latest `*` and the latest `**` are ever tried again, so no rule takes exponential time.
 */
static bool matches(const char *pattern, const char *path) {
  struct retry star = {0}, globstar = {0};
  for (const char *at = pattern, *next;;) {
    if (*at == '*') {
      const char *stars = at;
      while (*at == '*') at++;
      bool is_globstar = at - stars > 1 && (stars == pattern || stars[-1] == '/');
      if (is_globstar && !*at) return true;
      star = (struct retry){at, path};
      if (!is_globstar || *at != '/') continue;
      globstar = (struct retry){++at, path};
      star.path = NULL;
    } else if (!*path && !*at) {
      return true;
    } else if (*path && (next = take_one(at, (uint8_t)*path))) {
      at = next;
      path++;
    } else if (star.path && *star.path && *star.path != '/') {
      at = star.pattern;
      path = ++star.path;
    } else if (globstar.path && (next = strchr(globstar.path, '/'))) {
      at = globstar.pattern;
      path = globstar.path = next + 1;
      star.path = NULL;
    } else {
      return false;
    }
  }
}

/* Most rules end in plain text, so one byte rules most of them out. */
static bool may_end_alike(const struct ignore_rule *rule, char last) {
  char own = rule->pattern[rule->length - 1];
  return own == last || own == '*' || own == '?' || own == ']' || own == '/';
}

const struct ignore_rule *gitignore_find(const struct gitignore *gitignore, const char *path,
                                         bool is_folder, struct watchdog watchdog) {
  const struct ignore_rule *rules = (const struct ignore_rule *)(const void *)gitignore->rules.data;
  const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
  size_t length = strlen(path), steps = 0;
  for (size_t i = length ? gitignore->rules.length / sizeof *rules : 0; i-- > 0;) {
    const struct ignore_rule *rule = &rules[i];
    if ((rule->needs_folder && !is_folder) || !may_end_alike(rule, path[length - 1])) continue;
    if (matches(rule->pattern, rule->is_anchored ? path : name)) return rule;
    steps += rule->length * length;
    if (steps < STEPS_PER_QUESTION) continue;
    if (!watchdog_allows(watchdog)) break;
    steps = 0;
  }
  return NULL;
}
