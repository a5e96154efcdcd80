/* The runner's end of the link: what were its standard input and output. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Moves both out of the reach of child processes and stray prints. */
bool stdio_claim(void);
/* Blocks. 0 at the end, or on an error. */
size_t stdio_read(char *bytes, size_t capacity);
/* Blocks until all is written. */
bool stdio_write(const char *bytes, size_t length);
