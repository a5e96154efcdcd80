/* The runner's child processes. They are its supervisors, and strays: what a supervisor that was
 * killed has left behind. One thread reaps them all, kills strays, and continues a supervisor that
 * a command has stopped. */
#pragma once

#include <sys/types.h>

#include "core/error.h"

/* The socket becomes its stdin. Returns -1 with an error. */
pid_t children_start_supervisor(const char *program, int socket, struct error *);
/* Waits a short while for a supervisor to be reaped. */
void children_await(pid_t supervisor);
/* Makes a supervisor a stray, and waits a short while for every stray to be gone. */
void children_abandon(pid_t supervisor);
