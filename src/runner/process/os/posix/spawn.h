#pragma once

#include <sys/types.h>

#include "runner/process/os/tree.h"

/* Starts the shell in a process group of its own, with these as its descriptors 0, 1 and 2. A
 * terminal becomes its controlling one. Returns -1 with an error. The caller must have no other
 * thread. */
pid_t spawn_shell(const struct launch *, const int standard[3], struct error *);
