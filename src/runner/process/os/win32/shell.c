/* The part of shell.h that knows the environment and finds a shell. */
#include "runner/process/os/shell.h"

#include <stdlib.h>
#include <string.h>

#include "core/buffer.h"
#include "core/memory.h"
#include "runner/process/environment.h"
#include "workspace/os/syntax.h"
#include "workspace/os/win32/native.h"
#include "workspace/path.h"

/* These come before PATH, where `bash` is the launcher of WSL and sees other paths than we do. */
static const struct {
  const char *name, *variable, *below;
} usual_places[] = {
    {"powershell", "SystemRoot", "System32/WindowsPowerShell/v1.0"},
    {"cmd", "SystemRoot", "System32"},
    {"bash", "ProgramFiles", "Git/bin"},
};

cJSON *shell_inherited_environment(void) {
  cJSON *env = cJSON_CreateObject();
  wide_char *block = GetEnvironmentStringsW();
  for (const wide_char *at = block; at && *at; at += wcslen(at) + 1) {
    char *name = wide_to_text(at, wcslen(at)), *equals = strchr(name, '=');
    if (equals && equals != name) {
      *equals = '\0';
      environment_set(env, name, equals + 1);
    }
    free(name);
  }
  FreeEnvironmentStringsW(block);
  environment_set(env, "PYTHONUTF8", "1"); /* it would use the system's code page for a pipe */
  return env;
}

unsigned shell_code_page(void) {
  return GetOEMCP();
}

unsigned shell_ansi_code_page(void) {
  return GetACP();
}

cJSON *shell_split_path(const char *path) {
  cJSON *folders = cJSON_CreateArray();
  /* Quotes may surround a folder, and are no part of it. */
  while (*(path += strspn(path, ";\""))) {
    size_t length = strcspn(path, ";\"");
    char *folder = string_copy_n(path, length);
    json_append_string(folders, folder);
    free(folder);
    path += length;
  }
  return folders;
}

char *shell_join_path(const cJSON *folders) {
  struct buffer path = {0};
  for (const cJSON *folder = folders->child; folder; folder = folder->next)
    buffer_printf(&path, "%s%s", folder->valuestring, folder->next ? ";" : "");
  return buffer_take(&path);
}

/* Of several spellings of a name, the last counts. */
static const char *variable_value(const cJSON *env, const char *name) {
  const char *value = "";
  for (const cJSON *variable = env->child; variable; variable = variable->next) {
    if (_stricmp(variable->string, name) == 0) value = variable->valuestring;
  }
  return value;
}

/* `stem` lacks its ".exe". */
static char *program_at(const char *stem) {
  char *given = string_format("%s.exe", stem), *path = syntax_import(given);
  struct entry entry;
  bool is_program = path && syntax_anchor_length(path) > 0 &&
                    !folder_stat(NO_HANDLE, path, &entry) && entry.type != ENTRY_FOLDER;
  free(given);
  if (is_program) return path;
  free(path);
  return NULL;
}

static char *program_in(const char *folder, const char *stem) {
  size_t length = strlen(folder);
  while (length > 0 && strchr("\\/", folder[length - 1])) length--;
  char *path = string_format("%.*s/%s", (int)length, folder, stem);
  char *found = program_at(path);
  free(path);
  return found;
}

/* Where the Store's programs and their aliases are. What a packaged program starts may leave our
 * job object, and would then outlive a timeout. */
static bool is_packaged(const char *path) {
  while (*path && !path_starts_any_case(path, "/WindowsApps/")) path++;
  return *path;
}

static char *find_program(const char *stem, const cJSON *env, bool allows_packaged) {
  if (strpbrk(stem, "\\/")) return program_at(stem);
  char *found = NULL;
  for (size_t i = 0; i < COUNT_OF(usual_places); i++) {
    if (_stricmp(stem, usual_places[i].name) != 0) continue;
    char *folder = path_join(variable_value(env, usual_places[i].variable), usual_places[i].below);
    found = program_in(folder, stem);
    free(folder);
    break;
  }
  cJSON *folders = shell_split_path(variable_value(env, "PATH"));
  for (const cJSON *folder = folders->child; folder && !found; folder = folder->next) {
    found = program_in(folder->valuestring, stem);
    if (!found || allows_packaged || !is_packaged(found)) continue;
    free(found);
    found = NULL;
  }
  cJSON_Delete(folders);
  return found;
}

/* Windows has a packaged python.exe that only opens its store. */
bool shell_has_program(const char *name, const cJSON *env) {
  char *path = find_program(name, env, false);
  bool found = path != NULL;
  free(path);
  return found;
}

char *shell_find(const char *name, const cJSON *env, struct error *error) {
  char *stem = string_copy(name ? name : "pwsh"), *extension = strrchr(stem, '.');
  if (extension && _stricmp(extension, ".exe") == 0) *extension = '\0';
  char *shell = find_program(stem, env, name != NULL);
  free(stem);
  if (!shell && !name) shell = find_program("powershell", env, false);
  if (!shell)
    error_set_reason(error, FAIL_NOT_FOUND, "command.no-windows-shell",
                     "find the shell %s: there is no such program", name ? name : "PowerShell");
  return shell;
}

const char *shell_add_login(cJSON *spec) {
  (void)spec;
  return NULL;
}

void shell_add_interactive(cJSON *spec) {
  (void)spec;
}
