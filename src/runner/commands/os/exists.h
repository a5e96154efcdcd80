#pragma once

#include <stdbool.h>

/* One system call, where place_find() makes three for each component. Every command asks this. */
bool path_exists(const char *path);
