/* How this system writes paths. Everywhere else, "/" is the only separator. It does no I/O. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* A path from a caller or a link, in our form. NULL if the system would read it as something other
 * than a file's name. Release it with free(). */
char *syntax_import(const char *path);

/* The size of the part that makes a path absolute, its last slash included; 0 if it is relative. */
size_t syntax_anchor_length(const char *path);
/* Whether the path names a server, which the system would log in to. */
bool syntax_is_share(const char *path);
