#pragma once

#include "runner/commands/os/channel.h"
#include "runner/commands/os/win32/pipe.h"

struct channel {
  struct pipe pipe;
  /* At the runner's end. A pipe cannot be half closed, so an event stands for the hang-up. */
  HANDLE supervisor, stop;
};
