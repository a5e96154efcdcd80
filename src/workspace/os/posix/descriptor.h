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

/* Leaves the time of access alone, which Linux allows the owner to do. */
static inline int descriptor_open_to_read(handle folder, const char *name, int flags,
                                          handle *opened) {
#ifdef O_NOATIME
  int problem = descriptor_open(folder, name, O_RDONLY | O_NOATIME | flags, 0, opened);
  if (problem != EPERM) return problem;
#endif
  return descriptor_open(folder, name, O_RDONLY | flags, 0, opened);
}
