/* Windows hands a program one line, which it splits by itself. It does no I/O. */
#pragma once

#include "core/buffer.h"

/* Adds an argument so that the C runtime reads it back, and cmd.exe sees no operator in a path. */
void command_line_add(struct buffer *line, const char *argument);
