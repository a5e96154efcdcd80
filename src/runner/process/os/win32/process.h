/* Starting a process, and asking a supervisor to stop. */
#pragma once

#include <windows.h>

#include "core/error.h"
#include "core/json.h"

enum { PROCESS_KILL_WAIT_MS = 5000, STANDARD_HANDLES = 3 };

struct process_plan {
  const cJSON *arguments; /* the first is the program's path */
  const cJSON *env;       /* NULL: our own */
  const char *cwd;
  HANDLE standard[STANDARD_HANDLES]; /* all that it inherits; any but the first may be NULL */
  void *console;                     /* a pseudo-console, in place of all three */
  DWORD flags;
};

/* Leaves the last error on failure. The caller closes both handles. */
bool process_start(const struct process_plan *, PROCESS_INFORMATION *);
/* Reports the last error, as "verb object: cause". Returns false. */
bool process_fail(struct error *, const char *verb, const char *object);
/* Closes any handle. Leaves NULL behind, and accepts it. */
void process_close(HANDLE *);

/* The event that tells a supervisor to kill its command, or NULL. Whoever asks first makes it. */
HANDLE process_stop_event(HANDLE supervisor);
