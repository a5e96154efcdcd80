#include "runner/process/query.h"

#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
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

char *query_login_path(struct dispatcher *dispatcher, const cJSON *env) {
  static const char marker[] = "\n" SHELL_PATH_MARKER;
  struct message spec = query_new(env);
  const char *question = shell_add_login(spec.fields);
  if (!question) {
    message_fini(&spec);
    return NULL;
  }
  buffer_append_string(&spec.body, question);
  struct error ignored = {0}; /* commands then keep the PATH that the runner has */
  char *answer = ask(dispatcher, &spec, &ignored);

  const char *line = answer ? strstr(answer, marker) : NULL;
  const char *value = line ? line + strlen(marker) : "";
  size_t length = strcspn(value, "\n");
  char *path = length > 0 ? string_copy_n(value, length) : NULL;
  free(answer);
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
