#include "runner/process/query.h"

#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "runner/process/environment.h"
#include "runner/process/os/shell.h"

enum { QUERY_TIMEOUT_MS = 5000, MAX_ANSWER_BYTES = 64 * 1024 };

static struct message query_new(const cJSON *env) {
  struct message spec = message_new();
  cJSON_AddItemToObject(spec.fields, "env", cJSON_Duplicate(env, true));
  cJSON_AddNumberToObject(spec.fields, "timeoutMs", QUERY_TIMEOUT_MS);
  cJSON_AddNumberToObject(spec.fields, "maxOutputBytes", MAX_ANSWER_BYTES);
  return spec;
}

/* Releases the spec. */
static char *ask(struct dispatcher *dispatcher, struct message *spec, struct error *error) {
  struct message outcome = message_new();
  char *answer = NULL;
  if (dispatcher_run(dispatcher, NULL, spec, &outcome, error)) {
    const cJSON *counts = json_member(json_member(outcome.fields, "reply"), "stdout");
    size_t length = (size_t)(json_uint(counts, "head", 0) + json_uint(counts, "tail", 0));
    answer = string_copy_n(buffer_string(&outcome.body), size_min(length, outcome.body.length));
  }
  message_fini(&outcome);
  message_fini(spec);
  return answer;
}

/* Releases the spec. */
static char *ask_for_path(struct dispatcher *dispatcher, struct message *spec) {
  static const char marker[] = "\n" SHELL_PATH_MARKER;
  struct error ignored = {0}; /* commands then keep the PATH that is known so far */
  char *answer = ask(dispatcher, spec, &ignored);
  const char *line = answer ? strstr(answer, marker) : NULL;
  const char *value = line ? line + strlen(marker) : "";
  size_t length = strcspn(value, "\n");
  char *path = length > 0 ? string_copy_n(value, length) : NULL;
  free(answer);
  return path;
}

/* Each folder once, where it first comes. */
static char *join_paths(const char *first, const char *second) {
  char *both = string_format("%s%c%s", first, SHELL_PATH_SEPARATOR, second);
  cJSON *folders = shell_split_path(both), *unique = cJSON_CreateObject();
  for (const cJSON *folder = folders->child; folder; folder = folder->next)
    if (!json_member(unique, folder->valuestring))
      cJSON_AddStringToObject(unique, folder->valuestring, folder->valuestring);
  char *path = shell_join_path(unique);
  cJSON_Delete(unique);
  cJSON_Delete(folders);
  free(both);
  return path;
}

char *query_login_path(struct dispatcher *dispatcher, const cJSON *env) {
  struct message spec = query_new(env);
  const char *question = shell_add_login(spec.fields);
  if (!question) {
    message_fini(&spec);
    return NULL;
  }
  buffer_append_string(&spec.body, question);
  char *login = ask_for_path(dispatcher, &spec);
  if (!login) return NULL;

  /* The installers of nvm and conda write below the line where .bashrc leaves other shells. */
  spec = query_new(env);
  environment_set(cJSON_GetObjectItemCaseSensitive(spec.fields, "env"), "PATH", login);
  shell_add_interactive(spec.fields);
  char *interactive = ask_for_path(dispatcher, &spec);
  char *path = join_paths(interactive ? interactive : "", login);
  free(interactive);
  free(login);
  return path;
}

static char *run_script(struct dispatcher *dispatcher, const cJSON *env, const char *script,
                        struct descriptors rulesets, bool is_read_only, struct error *error) {
  struct message spec = query_new(env);
  spec.descriptors = rulesets;
  if (is_read_only) cJSON_AddStringToObject(spec.fields, "readOnly", "");
  char *shell = shell_find("sh", env, error);
  if (!shell) {
    message_fini(&spec);
    return NULL;
  }
  shell_add_script(spec.fields, shell, script);
  free(shell);
  return ask(dispatcher, &spec, error);
}

char *query_script(struct dispatcher *dispatcher, const cJSON *env, const char *script,
                   struct descriptors rulesets, struct error *error) {
  return run_script(dispatcher, env, script, rulesets, false, error);
}

char *query_read_only(struct dispatcher *dispatcher, const cJSON *env, const char *script,
                      struct descriptors rulesets, struct error *error) {
  return run_script(dispatcher, env, script, rulesets, true, error);
}
