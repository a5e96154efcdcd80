/* A pseudo-console (ConPTY): a console whose screen and keyboard are two pipes of terminal codes.
 * Windows has had it since version 1809, so it is looked up at run time. It redraws its screen, so
 * a job's log has the console's escape sequences, and not the program's own bytes. */
#pragma once

#include <windows.h>

#include "runner/process/os/tree.h"

/* It copies the two handles. Returns NULL with an error. */
void *console_open(struct terminal_size, HANDLE input, HANDLE output, struct error *);
bool console_resize(void *console, struct terminal_size, struct error *);
/* Writes the last of the screen, closes the pipes, and may wait until they are read. It fits
 * thread_start(). */
void console_close(void *console);
