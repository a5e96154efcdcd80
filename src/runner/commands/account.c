#include "runner/commands/account.h"

#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "runner/commands/os/shell.h"

enum { QUESTION_TIMEOUT_MS = 5000, MAX_ANSWER_BYTES = 64 * 1024 };

static struct message question_new(const cJSON *env) {
  struct message task = message_new();
  cJSON_AddItemToObject(task.fields, "env", cJSON_Duplicate(env, true));
  cJSON_AddNumberToObject(task.fields, "timeoutMs", QUESTION_TIMEOUT_MS);
  cJSON_AddNumberToObject(task.fields, "maxOutputBytes", MAX_ANSWER_BYTES);
  return task;
}

/* Releases the task. */
static char *ask(struct dispatcher *dispatcher, struct message *task, struct error *error) {
  struct message outcome = message_new();
  char *answer = NULL;
  if (dispatcher_run(dispatcher, NULL, task, &outcome, error)) {
    const cJSON *counts = json_member(json_member(outcome.fields, "reply"), "stdout");
    size_t length = (size_t)(json_uint(counts, "head", 0) + json_uint(counts, "tail", 0));
    answer = string_copy_n(buffer_string(&outcome.body), size_min(length, outcome.body.length));
  }
  message_fini(&outcome);
  message_fini(task);
  return answer;
}

char *account_login_path(struct dispatcher *dispatcher, const cJSON *env) {
  static const char marker[] = "\n" SHELL_PATH_MARKER;
  struct message task = question_new(env);
  const char *question = shell_add_login(task.fields);
  if (!question) {
    message_fini(&task);
    return NULL;
  }
  buffer_append_string(&task.body, question);
  struct error ignored = {0};
  char *answer = ask(dispatcher, &task, &ignored);

  const char *line = answer ? strstr(answer, marker) : NULL;
  const char *value = line ? line + strlen(marker) : "";
  size_t length = strcspn(value, "\n");
  char *path = length > 0 ? string_copy_n(value, length) : NULL;
  free(answer);
  return path;
}

char *account_run_script(struct dispatcher *dispatcher, const cJSON *env, const char *script,
                         int ruleset, struct error *error) {
  struct message task = question_new(env);
  task.attachment = ruleset;
  char *shell = shell_find("sh", env, error);
  if (!shell) {
    message_fini(&task);
    return NULL;
  }
  shell_add_script(task.fields, shell, script);
  free(shell);
  return ask(dispatcher, &task, error);
}
