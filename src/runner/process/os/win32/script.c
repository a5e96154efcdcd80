/* The part of shell.h that hands over a script. A command line holds only 8191 characters for
 * cmd.exe, and each shell unquotes it in its own way, so the script travels in a file. */
#include <stdlib.h>
#include <string.h>

#include "core/buffer.h"
#include "core/memory.h"
#include "runner/disk/os/file.h"
#include "runner/process/environment.h"
#include "runner/process/os/shell.h"
#include "workspace/os/syntax.h"
#include "workspace/os/user.h"
#include "workspace/path.h"

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

/* It is plain text after -Command, because -EncodedCommand turns stderr into CLIXML. Version 5.1
 * would read and write files in the system's code page or UTF-16, and pipe ASCII to programs. */
#define POWERSHELL_SETUP                                                                           \
  "$ProgressPreference = 'SilentlyContinue'; "                                                     \
  "try { $OutputEncoding = [Console]::OutputEncoding = [Console]::InputEncoding = "                \
  "[Text.UTF8Encoding]::new($false) } catch { $Error.Clear() }; "                                  \
  "if ($PSVersionTable.PSVersion.Major -lt 6) { $PSDefaultParameterValues['*:Encoding'] = 'utf8' " \
  "}; "                                                                                            \
  "$__script = $env:__script; $env:__script = $null; $LASTEXITCODE = 0; "
/* Without Out-Default, an exit would drop a table that is still being laid out. */
#define POWERSHELL_CALL                                                                            \
  "& $__script | Out-Default; if ($?) { exit 0 }; if ($LASTEXITCODE) { exit $LASTEXITCODE }; "     \
  "exit 1"
/* The status is that of the last statement, as in a Bourne shell. Version 5.1 also counts a program
 * as failed when its stderr is redirected and not empty. */
#define POWERSHELL_ENDING                                                                          \
  "\n\nif ($?) { exit 0 }; if ($LASTEXITCODE) { exit $LASTEXITCODE }\n"                            \
  "exit [int]($Error.Count -eq 0 -or "                                                             \
  "$Error[0].FullyQualifiedErrorId -notlike 'NativeCommandError*')\n"

/* cmd.exe would go to the Windows folder instead, and run the script there. */
#define BATCH_ON_SHARE "echo cmd.exe cannot work in a network folder>&2\nexit /b 1"

struct handover {
  cJSON *arguments, *env;
  const char *cwd;
  bool has_terminal;
  char *path;
  struct buffer text;
};

static void add_arguments(struct handover *handover, const char *const *arguments) {
  for (; *arguments; arguments++) json_append_string(handover->arguments, *arguments);
}

static bool mentions(const char *script, const char *word) {
  while (*script && !path_starts_any_case(script, word)) script++;
  return *script;
}

/* PowerShell takes stdin for itself only if its command mentions $input. The policy is bypassed for
 * this process alone; by default it would refuse our script, and npm's. */
static void hand_to_powershell(struct handover *handover, const char *script) {
  const char *loader = mentions(script, "$input") ? POWERSHELL_SETUP "$input | " POWERSHELL_CALL
                                                  : POWERSHELL_SETUP POWERSHELL_CALL;
  if (!handover->has_terminal) add_arguments(handover, (const char *[]){"-NonInteractive", NULL});
  add_arguments(handover, (const char *[]){"-NoLogo", "-NoProfile", "-ExecutionPolicy", "Bypass",
                                           "-Command", loader, NULL});
  environment_set(handover->env, "__script", handover->path);
  buffer_printf(&handover->text, BYTE_ORDER_MARK "%s" POWERSHELL_ENDING, script);
}

/* A bot that was started from PowerShell 7 has its PSModulePath, with which 5.1 loads the wrong
 * modules. Without one, 5.1 makes its own. A value that was set for the machine or command stays.
 */
static void hand_to_windows_powershell(struct handover *handover, const char *script) {
  cJSON *inherited = shell_inherited_environment();
  const cJSON *path = cJSON_GetObjectItem(inherited, "PSModulePath"); /* in any case */
  if (path && strcmp(json_string(handover->env, path->string, ""), path->valuestring) == 0)
    environment_set(handover->env, path->string, NULL);
  cJSON_Delete(inherited);
  hand_to_powershell(handover, script);
}

/* A batch file with bare line feeds is misread after a character of several bytes. */
static void hand_to_cmd(struct handover *handover, const char *script) {
  if (syntax_is_share(handover->cwd)) script = BATCH_ON_SHARE;
  buffer_append_string(&handover->text, "@echo off\r\nset __script=\r\n");
  /* A terminal is a new console, whose code page the supervisor cannot set. */
  if (handover->has_terminal) buffer_append_string(&handover->text, "chcp 65001 >nul\r\n");
  for (const char *at = script; *at; at++) {
    if (*at == '\n' && (at == script || at[-1] != '\r')) buffer_append(&handover->text, "\r", 1);
    buffer_append(&handover->text, at, 1);
  }
  buffer_append_string(&handover->text, "\r\n");

  /* On the command line, the path could lose its quotes, and a % in it would be expanded. */
  char *quoted = string_format("\"%s\"", handover->path);
  for (char *at = quoted; (at = strchr(at, '/'));) *at = '\\';
  environment_set(handover->env, "__script", quoted);
  add_arguments(handover, (const char *[]){"/d", "/c", "%__script%", NULL});
  free(quoted);
}

static void hand_to_other(struct handover *handover, const char *script) {
  add_arguments(handover, (const char *[]){handover->path, NULL});
  buffer_append_string(&handover->text, script);
}

static const struct dialect {
  const char *program, *extension;
  void (*hand_over)(struct handover *, const char *script);
} dialects[] = {
    {"pwsh.exe", "ps1", hand_to_powershell},
    {"powershell.exe", "ps1", hand_to_windows_powershell},
    {"cmd.exe", "cmd", hand_to_cmd},
    {NULL, "sh", hand_to_other},
};

static void keep_first(void *kept, const char *folder) {
  if (!*(char **)kept) *(char **)kept = string_copy(folder);
}

static char *new_script_path(const char *extension) {
  char *folder = NULL, *stem = file_temporary_name();
  user_each_temp_folder(keep_first, &folder);
  if (!folder) folder = user_home();
  char *name = string_format("%s.%s", stem, extension), *path = path_join(folder, name);
  free(name);
  free(stem);
  free(folder);
  return path;
}

void shell_add_script(cJSON *spec, const char *shell, const char *script) {
  const struct dialect *dialect = dialects;
  while (dialect->program && _stricmp(strrchr(shell, '/') + 1, dialect->program) != 0) dialect++;
  struct handover handover = {.arguments = cJSON_AddArrayToObject(spec, "arguments"),
                              .env = cJSON_GetObjectItemCaseSensitive(spec, "env"),
                              .cwd = json_string(spec, "cwd", ""),
                              .has_terminal = json_member(spec, "tty") != NULL,
                              .path = new_script_path(dialect->extension)};
  add_arguments(&handover, (const char *[]){shell, NULL});
  dialect->hand_over(&handover, script);

  cJSON *file = cJSON_AddObjectToObject(spec, "scriptFile");
  cJSON_AddStringToObject(file, "path", handover.path);
  cJSON_AddStringToObject(file, "text", buffer_string(&handover.text));
  buffer_fini(&handover.text);
  free(handover.path);
}
