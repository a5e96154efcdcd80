#pragma once

#include "runner/process/os/ipc.h"
#include "runner/process/os/win32/pipe.h"

struct ipc {
  struct pipe pipe;
  DWORD read_timeout_ms;
  /* At the runner's end. A pipe cannot be half closed, so an event stands for the hang-up. */
  HANDLE supervisor, stop;
};
