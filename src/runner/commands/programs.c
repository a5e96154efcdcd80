/* The method `programs`: which of some programs a command would find. Nothing is run. */
#include <string.h>

#include "runner/commands/commands.h"
#include "runner/process/os/shell.h"

bool method_programs(struct request *request) {
  cJSON *found = cJSON_AddArrayToObject(request->reply, "found");
  const cJSON *name;
  cJSON_ArrayForEach (name, json_member(request->params, "names")) {
    /* A path would tell of files that the caller may not be allowed to see. */
    if (!cJSON_IsString(name) || strpbrk(name->valuestring, "/\\:"))
      return error_set(&request->error, FAIL_INVALID, "find programs: each needs a plain name");
    if (shell_has_program(name->valuestring, request->session->commands->env))
      json_append_string(found, name->valuestring);
  }
  return true;
}
