#pragma once

#include <sys/types.h>

#include "runner/process/os/tree.h"

/* A shell reads a launch's `script_file` from the descriptor that follows the standard ones. */
enum { SCRIPT_DESCRIPTOR = 3, SHELL_DESCRIPTORS };

/* Starts the shell in a process group of its own, with these as its first descriptors. The last may
 * be -1. A terminal becomes its controlling one. Returns -1 with an error. The caller must have no
 * other thread. */
pid_t spawn_shell(const struct launch *, const int standard[SHELL_DESCRIPTORS], struct error *);
