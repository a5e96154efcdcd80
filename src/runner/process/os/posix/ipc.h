#pragma once

#include <sys/types.h>

#include "runner/process/os/ipc.h"

struct ipc {
  int socket;
  pid_t supervisor; /* at the runner's end */
};
