/* Between our UTF-8 and the UTF-16 of Windows. A name there may hold half of a surrogate pair,
 * which we write as if it were a character. It does no I/O. Release each result with free(). */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* What is wchar_t on Windows. */
typedef uint16_t wide_char;

/* Any other invalid byte becomes U+FFFD. */
wide_char *wide_from_text(const char *text);
/* The same, with backslashes. */
wide_char *wide_from_path(const char *path);
char *wide_to_text(const wide_char *units, size_t count);
