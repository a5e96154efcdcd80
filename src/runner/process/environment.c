#include "runner/process/environment.h"

#include <string.h>

static const struct {
  const char *name, *value;
} unattended[] = {
    {"TERM", "dumb"},
    {"PAGER", "cat"},
    {"GIT_PAGER", "cat"},
    {"EDITOR", "false"},
    {"VISUAL", NULL},
    {"GIT_EDITOR", "true"}, /* accepts a prepared message, as for a merge */
    {"GIT_TERMINAL_PROMPT", "0"},
    {"SSH_ASKPASS_REQUIRE", "never"},
    {"DEBIAN_FRONTEND", "noninteractive"},
    {"PYTHONUNBUFFERED", "1"}, /* or a timeout would lose what Python has printed */
    {"OLDPWD", NULL},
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

void environment_make_unattended(cJSON *env) {
  for (size_t i = 0; i < COUNT_OF(unattended); i++)
    environment_set(env, unattended[i].name, unattended[i].value);

  /* LANG has the lowest rank, and shells do not complain where its locale is missing. */
  const char *locale = json_string(env, "LANG", "");
  if (!*locale || strcmp(locale, "C") == 0 || strcmp(locale, "POSIX") == 0)
    environment_set(env, "LANG", "C.UTF-8");
}
