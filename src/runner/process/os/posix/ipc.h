#pragma once

#include <sys/types.h>

#include "runner/process/os/ipc.h"

struct ipc {
  int socket;
  int read_timeout_ms;
  pid_t supervisor; /* at the runner's end */
};
