/* The names of files and folders that programs load without being told to. It does no I/O. */
#pragma once

#include <stdbool.h>

/* Whether any component of a relative path is such a name, in any spelling that some file system
 * takes for it. */
bool autorun_path_is_named(const char *path, bool is_windows);

/* Whether a file system may take `name` for `plain`, which is lower-case ASCII. */
bool autorun_name_is(const char *name, const char *plain);
