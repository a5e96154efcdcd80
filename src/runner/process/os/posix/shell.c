#include "runner/process/os/shell.h"

#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/buffer.h"
#include "core/memory.h"
#include "runner/process/environment.h"
#include "runner/process/os/posix/process.h"
#include "runner/process/os/posix/spawn.h"

#define STANDARD_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

#define SCRIPT_END "-chatluna-environment-end"

enum {
  PART_BYTES = 120 * 1024,      /* Linux allows 128 KiB for each variable */
  MAX_PARTS_BYTES = 512 * 1024, /* and 2 MiB for all of them, where macOS allows 1 MiB */
};

static const char *const bourne_shells[] = {"sh", "bash", "dash", "ash", "ksh", "mksh", "zsh"};

cJSON *shell_inherited_environment(void) {
  cJSON *env = cJSON_CreateObject();
  environment_set(env, "PATH", STANDARD_PATH);
  for (char **variable = environ; *variable; variable++) {
    const char *equals = strchr(*variable, '=');
    if (!equals || equals == *variable) continue;
    char *name = string_copy_n(*variable, (size_t)(equals - *variable));
    environment_set(env, name, equals + 1);
    free(name);
  }
  return env;
}

unsigned shell_code_page(void) {
  return 0;
}

unsigned shell_ansi_code_page(void) {
  return 0;
}

cJSON *shell_split_path(const char *path) {
  cJSON *folders = cJSON_CreateArray();
  char *copy = string_copy(path), *rest;
  for (char *folder = strtok_r(copy, ":", &rest); folder; folder = strtok_r(NULL, ":", &rest))
    json_append_string(folders, folder);
  free(copy);
  return folders;
}

char *shell_join_path(const cJSON *folders) {
  struct buffer path = {0};
  const cJSON *folder;
  cJSON_ArrayForEach (folder, folders)
    buffer_printf(&path, "%s%s", path.length > 0 ? ":" : "", folder->valuestring);
  return buffer_take(&path);
}

static bool is_program(const char *path) {
  struct stat status;
  return *path == '/' && stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
         access(path, X_OK) == 0;
}

static char *search_path(const char *name, const char *path) {
  cJSON *folders = shell_split_path(path);
  char *found = NULL;
  for (const cJSON *folder = folders->child; folder && !found; folder = folder->next) {
    char *candidate = string_format("%s/%s", folder->valuestring, name);
    if (is_program(candidate)) found = string_copy(candidate);
    free(candidate);
  }
  cJSON_Delete(folders);
  return found;
}

static char *find_program(const char *name, const cJSON *env) {
  if (strchr(name, '/')) return is_program(name) ? string_copy(name) : NULL;
  char *found = search_path(name, json_string(env, "PATH", ""));
  return found ? found : search_path(name, STANDARD_PATH);
}

bool shell_has_program(const char *name, const cJSON *env) {
  char *path = search_path(name, json_string(env, "PATH", ""));
  bool found = path != NULL;
  free(path);
  return found;
}

char *shell_find(const char *name, const cJSON *env, struct error *error) {
  char *shell = find_program(name ? name : "bash", env);
  if (!shell && !name) shell = find_program("sh", env);
  if (!shell)
    error_set_reason(error, FAIL_NOT_FOUND, "command.no-shell",
                     "find the shell %s: there is no such program", name ? name : "bash or sh");
  return shell;
}

static bool is_bourne(const char *name) {
  for (size_t i = 0; i < COUNT_OF(bourne_shells); i++)
    if (strcmp(name, bourne_shells[i]) == 0) return true;
  return false;
}

/* The script travels in variables, which are gone before it starts. That needs no file and no
 * descriptor, and keeps it out of `ps`, where `pkill -f` would match the script's own shell. */
static char *add_script_variables(cJSON *env, const char *script) {
  struct buffer names = {0}, joined = {0};
  size_t length = strlen(script);
  for (size_t start = 0; start == 0 || start < length; start += PART_BYTES) {
    char name[32];
    snprintf(name, sizeof name, "__part%zu", start / PART_BYTES);
    char *part = string_copy_n(script + start, size_min(PART_BYTES, length - start));
    environment_set(env, name, part);
    free(part);
    buffer_printf(&names, " %s", name);
    buffer_printf(&joined, "$%s", name);
  }
  /* The space keeps a script that starts with a dash from being an option. */
  char *loader =
      string_format("__script=%s; unset%s; eval \" $__script\"", joined.data, names.data);
  buffer_fini(&names);
  buffer_fini(&joined);
  return loader;
}

/* A longer script comes through a pipe, which is closed before it starts. The mark at its end keeps
 * its last newlines, and a script that was cut short does not run. */
static char *add_script_file(cJSON *spec, const char *script) {
  char *text = string_format("%s" SCRIPT_END, script);
  cJSON_AddStringToObject(cJSON_AddObjectToObject(spec, "scriptFile"), "text", text);
  free(text);
  return string_format("__script=$(command -p cat <&%d); exec %d<&-; "
                       "case $__script in *" SCRIPT_END ") ;; *) exit 126;; esac; "
                       "eval \" ${__script%%" SCRIPT_END "}\"",
                       SCRIPT_DESCRIPTOR, SCRIPT_DESCRIPTOR);
}

void shell_add_script(cJSON *spec, const char *shell, const char *script) {
  const char *name = strrchr(shell, '/') + 1;
  cJSON *arguments = cJSON_AddArrayToObject(spec, "arguments");
  json_append_string(arguments, shell);
  /* Bash reads ~/.bashrc whenever it believes that sshd started it. */
  if (strcmp(name, "bash") == 0) json_append_string(arguments, "--norc");
  json_append_string(arguments, "-c");
  if (!is_bourne(name)) {
    json_append_string(arguments, script);
    return;
  }
  char *loader = strlen(script) > MAX_PARTS_BYTES
                     ? add_script_file(spec, script)
                     : add_script_variables(cJSON_GetObjectItemCaseSensitive(spec, "env"), script);
  /* Without job control, dash and ash end on a Ctrl-C that their program has handled. */
  bool controls_jobs = json_member(spec, "tty") && strcmp(name, "bash") != 0;
  char *line = string_format("%s%s", controls_jobs ? "set -m; " : "", loader);
  json_append_string(arguments, line);
  json_append_string(arguments, name);
  free(line);
  free(loader);
}

static const char *login_shell(void) {
  const char *shell = getenv("SHELL");
  if (shell && *shell) return shell;
  const struct passwd *user = getpwuid(getuid());
  return user && *user->pw_shell ? user->pw_shell : "/bin/sh";
}

/* fish has a PATH of another shape. */
#define PRINT_PATH "/bin/sh -c 'echo; echo \"" SHELL_PATH_MARKER "$PATH\"'\n"

/* tcsh takes -l only as its sole option. */
const char *shell_add_login(cJSON *spec) {
  cJSON *arguments = cJSON_AddArrayToObject(spec, "arguments");
  json_append_string(arguments, login_shell());
  json_append_string(arguments, "-l");
  return PRINT_PATH;
}

/* As input, the line would enter the shell's history, or answer a start-up file's question. */
void shell_add_interactive(cJSON *spec) {
  const char *const words[] = {login_shell(), "-i", "-c", PRINT_PATH};
  cJSON_AddItemToObject(spec, "arguments", cJSON_CreateStringArray(words, COUNT_OF(words)));
}
