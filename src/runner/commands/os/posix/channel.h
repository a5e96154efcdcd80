#pragma once

#include <sys/types.h>

#include "runner/commands/os/channel.h"

struct channel {
  int socket;
  pid_t supervisor; /* at the runner's end */
};
