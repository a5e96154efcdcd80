#include "runner/process/expand.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "core/buffer.h"
#include "core/memory.h"
#include "runner/process/environment.h"
#include "runner/process/os/shell.h"
#include "workspace/path.h"

enum { MAX_VALUE_BYTES = 256 * 1024 }; /* past what any system takes; values can double */

static const char *const path_endings[] = {"PATH", "HOME", "DIR",    "DIRS",
                                           "ROOT", "FILE", "CONFIG", "PREFIX"};

static bool has_ending(const char *name, const char *ending) {
  size_t length = strlen(name), wanted = strlen(ending);
  return length >= wanted && path_starts_any_case(name + length - wanted, ending);
}

static bool holds_paths(const char *name) {
  for (size_t i = 0; i < COUNT_OF(path_endings); i++)
    if (has_ending(name, path_endings[i])) return true;
  return false;
}

static bool is_same_name(const char *a, const char *b) {
  return strcmp(a, b) == 0 ||
         (SHELL_NAMES_IGNORE_CASE && strlen(a) == strlen(b) && has_ending(a, b));
}

static const char *value_of(const cJSON *env, const char *name) {
  const char *value = NULL;
  for (const cJSON *variable = env->child; variable; variable = variable->next)
    if (is_same_name(variable->string, name)) value = variable->valuestring;
  return value;
}

/* The name in $NAME, ${NAME}, $env:NAME or %NAME%, or NULL. Sets `*end` past it. */
static char *read_reference(const char *at, const char **end) {
  static const char *const forms[][2] = {{"${", "}"}, {"$env:", ""}, {"$", ""}, {"%", "%"}};
  for (size_t i = 0; i < COUNT_OF(forms); i++) {
    if (!path_starts_any_case(at, forms[i][0])) continue;
    const char *name = at + strlen(forms[i][0]), *after = name;
    while (isalnum((unsigned char)*after) || *after == '_') after++;
    if (after == name || !path_starts_any_case(after, forms[i][1])) return NULL;
    *end = after + strlen(forms[i][1]);
    return string_copy_n(name, (size_t)(after - name));
  }
  return NULL;
}

static char *expand(const char *name, const char *value, const cJSON *env) {
  struct buffer text = {0};
  bool is_paths = holds_paths(name);
  for (const char *at = value, *end; *at && text.length < MAX_VALUE_BYTES; at = end) {
    bool starts_item = at == value || at[-1] == SHELL_PATH_SEPARATOR;
    bool is_tilde = is_paths && starts_item && *at == '~' &&
                    (strchr("/\\", at[1]) || at[1] == SHELL_PATH_SEPARATOR);
    end = at + 1;
    char *reference = is_tilde ? string_copy("HOME") : read_reference(at, &end);
    bool is_own = reference && is_same_name(reference, name);
    bool is_home = reference && at == value && strcmp(reference, "HOME") == 0 && *end == '/';
    const char *found =
        reference && (is_paths || is_own || is_home) ? value_of(env, reference) : NULL;
    free(reference);
    if (found && *found) {
      buffer_append_string(&text, found);
    } else if (!is_own) {
      buffer_append(&text, at, (size_t)(end - at));
    } else if (starts_item && *end == SHELL_PATH_SEPARATOR) {
      end++; /* an empty item would mean the current folder */
    } else if (starts_item && !*end && text.length > 0) {
      buffer_truncate(&text, text.length - 1);
    }
  }
  return buffer_take(&text);
}

cJSON *expand_variables(const cJSON *added, const cJSON *env) {
  cJSON *expanded = cJSON_Duplicate(added, true), *known = cJSON_Duplicate(env, true), *variable;
  /* Lists come last, so that PATH can name JAVA_HOME in any row. */
  for (int is_late = 0; is_late <= 1; is_late++) {
    cJSON_ArrayForEach (variable, expanded) {
      if (!variable->string || !cJSON_IsString(variable) ||
          has_ending(variable->string, "PATH") != is_late)
        continue;
      char *value = expand(variable->string, variable->valuestring, known);
      cJSON_SetValuestring(variable, value);
      environment_set(known, variable->string, value);
      free(value);
    }
  }
  cJSON_Delete(known);
  return expanded;
}
