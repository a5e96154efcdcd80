/* The system's shells and search path. */
#pragma once

#include "core/error.h"
#include "core/json.h"

#ifdef _WIN32
enum { SHELL_PATH_SEPARATOR = ';', SHELL_NAMES_IGNORE_CASE = 1 };
#else
enum { SHELL_PATH_SEPARATOR = ':', SHELL_NAMES_IGNORE_CASE = 0 };
#endif

/* The runner's own environment, with a PATH in any case. */
cJSON *shell_inherited_environment(void);
/* The code page of programs that do not print UTF-8, or 0 on a system without code pages. */
unsigned shell_code_page(void);
/* The same for the files that programs save. */
unsigned shell_ansi_code_page(void);
/* The folders of a PATH, as an array, and the reverse. Release the text with free(). */
cJSON *shell_split_path(const char *path);
char *shell_join_path(const cJSON *folders);

/* Whether the PATH in `env` has a program of this name. */
bool shell_has_program(const char *name, const cJSON *env);
/* The full path of the named shell, or of the default one for NULL. Returns NULL with an error.
 * Release it with free(). */
char *shell_find(const char *name, const cJSON *env, struct error *);
/* Sets a spec's `arguments`, and adds to its `env` or sets its `scriptFile`, so that the shell runs
 * the script. */
void shell_add_script(cJSON *spec, const char *shell, const char *script);

/* Sets a spec's `arguments` to start the user's login shell. Returns the input that makes it
 * print a line of SHELL_PATH_MARKER and its PATH, or NULL on a system without login shells. */
const char *shell_add_login(cJSON *spec);
/* Sets a spec's `arguments` to have an interactive shell of the user's print the same. */
void shell_add_interactive(cJSON *spec);
#define SHELL_PATH_MARKER "chatluna-environment-path="
