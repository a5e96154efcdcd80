/* A handle is a file descriptor. */
#pragma once

#include <errno.h>
#include <fcntl.h>

#include "workspace/os/folder.h"

/* The errno value of a call that returns -1 on failure. */
static inline int problem_of(long result) {
  return result < 0 ? errno : 0;
}

static inline int descriptor_open(handle folder, const char *name, int flags, mode_t mode,
                                  handle *opened) {
  *opened = openat((int)folder, name, flags | O_NOFOLLOW | O_CLOEXEC | O_NOCTTY, mode);
  return problem_of(*opened);
}
