/* A supervisor's signals. It hears SIGCHLD and SIGTERM, and blocks the rest. */
#pragma once

#include "runner/process/os/tree.h"

void signals_setup(void);
/* SIGTERM ends a supervisor that is not busy. A busy one finds it in signals_told_to_stop(). */
void signals_set_busy(bool busy);
bool signals_told_to_stop(void);

/* Readable after a signal, until signals_acknowledge(). */
int signals_descriptor(void);
void signals_acknowledge(void);

struct exit_status signals_decode_status(int wait_status);

/* A pipe that is closed on exec, and whose end `polled_end` does not block. */
bool pipe_open(int ends[2], int polled_end);
