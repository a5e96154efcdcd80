/* The system's table of a legacy encoding. It is asked only for characters up to U+FFFF. */
#pragma once

#include <stdbool.h>

#include "core/buffer.h"

struct charset;

/* By Windows' number for it. NULL if the system has none. For one thread. */
struct charset *charset_open(unsigned code_page);
/* NULL is harmless. */
void charset_close(struct charset *);

/* Appends the UTF-8 of one character, or returns false if the bytes stand for none. */
bool charset_convert(struct charset *, const char *bytes, size_t length, struct buffer *text);
