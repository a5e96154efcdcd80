#include "runner/process/os/win32/process.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "runner/process/os/win32/command_line.h"
#include "workspace/os/win32/native.h"
#include "workspace/problem.h"

/* PROC_THREAD_ATTRIBUTE_PSEUDOCONSOLE, which the headers hide from a build for older systems. */
enum { ATTRIBUTE_PSEUDOCONSOLE = 0x20016 };

struct variable {
  wide_char *text; /* "name=value" */
  int name_length;
  size_t rank;
};

static int compare_names(const struct variable *a, const struct variable *b) {
  return CompareStringOrdinal(a->text, a->name_length, b->text, b->name_length, TRUE) - CSTR_EQUAL;
}

static int compare_variables(const void *first, const void *second) {
  const struct variable *a = first, *b = second;
  int order = compare_names(a, b);
  return order ? order : (a->rank > b->rank) - (a->rank < b->rank);
}

/* Windows wants the names sorted, and ignores their case. Of two spellings, the later wins. */
static char *environment_block(const cJSON *env) {
  struct variable *variables = memory_alloc((size_t)cJSON_GetArraySize(env) * sizeof *variables);
  size_t count = 0;
  for (const cJSON *item = env->child; item; item = item->next, count++) {
    char *pair = string_format("%s=%s", item->string, item->valuestring);
    wide_char *text = wide_from_text(pair);
    variables[count] = (struct variable){text, (int)wcscspn(text, L"="), count};
    free(pair);
  }
  qsort(variables, count, sizeof *variables, compare_variables);

  struct buffer block = {0};
  for (struct variable *at = variables, *end = at + count; at < end; at++) {
    if (at + 1 == end || compare_names(at, at + 1) != 0)
      buffer_append(&block, at->text, (wcslen(at->text) + 1) * sizeof *at->text);
    free(at->text);
  }
  buffer_append(&block, L"\0", sizeof L"\0");
  free(variables);
  return buffer_take(&block);
}

/* cmd.exe would take the slashes of its own path for options. */
static wide_char *join_arguments(const cJSON *arguments) {
  struct buffer line = {0};
  command_line_add(&line, arguments->child->valuestring);
  for (char *at = line.data; (at = strchr(at, '/'));) *at = '\\';
  for (const cJSON *argument = arguments->child->next; argument; argument = argument->next)
    command_line_add(&line, argument->valuestring);
  wide_char *units = wide_from_text(line.data);
  buffer_fini(&line);
  return units;
}

static DWORD create(const struct process_plan *plan, STARTUPINFOEXW *startup,
                    PROCESS_INFORMATION *started) {
  wide_char *program = wide_from_path(plan->arguments->child->valuestring);
  wide_char *line = join_arguments(plan->arguments), *cwd = wide_from_path(plan->cwd);
  char *env = plan->env ? environment_block(plan->env) : NULL;
  DWORD flags = plan->flags | CREATE_UNICODE_ENVIRONMENT | EXTENDED_STARTUPINFO_PRESENT;
  BOOL created = CreateProcessW(program, line, NULL, NULL, !plan->console, flags, env, cwd,
                                &startup->StartupInfo, started);
  DWORD cause = created ? ERROR_SUCCESS : GetLastError();
  free(env);
  free(cwd);
  free(line);
  free(program);
  return cause;
}

/* Without a list, it would also inherit the pipes that another thread has made for its own child.
 */
bool process_start(const struct process_plan *plan, PROCESS_INFORMATION *started) {
  HANDLE inherited[STANDARD_HANDLES];
  size_t count = 0;
  for (size_t i = 0; i < STANDARD_HANDLES; i++) {
    bool is_repeat = count > 0 && inherited[count - 1] == plan->standard[i];
    if (plan->standard[i] && !is_repeat) inherited[count++] = plan->standard[i];
  }
  SIZE_T size = 0;
  InitializeProcThreadAttributeList(NULL, 1, 0, &size);
  STARTUPINFOEXW startup = {.StartupInfo = {.cb = sizeof startup,
                                            .dwFlags = plan->console ? 0 : STARTF_USESTDHANDLES,
                                            .hStdInput = plan->standard[0],
                                            .hStdOutput = plan->standard[1],
                                            .hStdError = plan->standard[2]},
                            .lpAttributeList = memory_alloc(size)};
  bool has_list = InitializeProcThreadAttributeList(startup.lpAttributeList, 1, 0, &size);
  bool is_ready =
      has_list &&
      (plan->console
           ? UpdateProcThreadAttribute(startup.lpAttributeList, 0, ATTRIBUTE_PSEUDOCONSOLE,
                                       plan->console, sizeof plan->console, NULL, NULL)
           : UpdateProcThreadAttribute(startup.lpAttributeList, 0,
                                       PROC_THREAD_ATTRIBUTE_HANDLE_LIST, inherited,
                                       count * sizeof *inherited, NULL, NULL));
  DWORD cause = is_ready ? create(plan, &startup, started) : GetLastError();
  if (has_list) DeleteProcThreadAttributeList(startup.lpAttributeList);
  free(startup.lpAttributeList);
  SetLastError(cause);
  return cause == ERROR_SUCCESS;
}

bool process_fail(struct error *error, const char *verb, const char *object) {
  DWORD cause = GetLastError();
  int problem = problem_of_error(cause);
  if (problem && problem != EIO && problem != ENOSYS)
    return problem_report(&(struct subject){verb, object, error}, problem);
  return error_set(error, FAIL_IO, "%s %s: Windows error %lu", verb, object, cause);
}

void process_close(HANDLE *opened) {
  if (*opened) CloseHandle(*opened);
  *opened = NULL;
}

/* It is global because a job outlives the bot, which may come back in another logon session. */
HANDLE process_stop_event(HANDLE supervisor) {
  FILETIME born, unused;
  if (!GetProcessTimes(supervisor, &born, &unused, &unused, &unused)) return NULL;
  char name[64];
  snprintf(name, sizeof name, "Global\\chatluna-environment-stop-%lx-%lx", GetProcessId(supervisor),
           born.dwLowDateTime);
  return CreateEventA(NULL, TRUE, FALSE, name);
}
