#include "runner/process/environment.h"

#include <string.h>

static const struct {
  const char *name, *value;
  bool also_in_terminal;
} defaults[] = {
    {"PAGER", "cat", true},
    {"GIT_PAGER", "cat", true},
    {"OLDPWD", NULL, true},
    {"PYTHONUNBUFFERED", "1", true}, /* or a timeout would lose what Python has printed */
    {"SSH_ASKPASS_REQUIRE", "never", true},
    {"EDITOR", "false", false},
    {"VISUAL", NULL, false},
    {"GIT_EDITOR", "true", false}, /* accepts a prepared message, as for a merge */
    {"GIT_TERMINAL_PROMPT", "0", false},
    {"DEBIAN_FRONTEND", "noninteractive", false},
};

void environment_set(cJSON *env, const char *name, const char *value) {
  cJSON *item = value ? cJSON_CreateString(value) : NULL;
  cJSON_DeleteItemFromObjectCaseSensitive(env, name);
  if (item) cJSON_AddItemToObject(env, name, item);
}

bool environment_merge(cJSON *env, const cJSON *added, struct error *error) {
  const cJSON *variable;
  cJSON_ArrayForEach (variable, added) {
    const char *name = variable->string ? variable->string : "";
    if (!*name || strchr(name, '='))
      return error_set(error, FAIL_INVALID, "set env: a name is empty or holds \"=\"");
    if (!cJSON_IsString(variable))
      return error_set(error, FAIL_INVALID, "set env %s: the value is not a string", name);
    environment_set(env, name, variable->valuestring);
  }
  return true;
}

void environment_add_defaults(cJSON *env, bool has_terminal) {
  environment_set(env, "TERM", has_terminal ? "xterm-256color" : "dumb");
  for (size_t i = 0; i < COUNT_OF(defaults); i++)
    if (!has_terminal || defaults[i].also_in_terminal)
      environment_set(env, defaults[i].name, defaults[i].value);

  /* LANG has the lowest rank, and shells do not complain where its locale is missing. */
  const char *locale = json_string(env, "LANG", "");
  if (!*locale || strcmp(locale, "C") == 0 || strcmp(locale, "POSIX") == 0)
    environment_set(env, "LANG", "C.UTF-8");
}
