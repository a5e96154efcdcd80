/* Of the macOS header, only what the runner uses. */
#pragma once

#include <stdint.h>

enum { PROC_PIDFDPIPEINFO };

struct pipe_fdinfo {
  struct {
    uint64_t pipe_handle;
  } pipeinfo;
};

int proc_pidfdinfo(int pid, int descriptor, int flavor, void *answer, int size);
