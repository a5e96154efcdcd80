#include "runner/undo/os/shared_file.h"

#include <sys/file.h>

#include "workspace/os/posix/descriptor.h"

int shared_file_open(handle folder, const char *name, bool creates, handle *opened) {
  int flags = O_RDWR | O_APPEND | O_NONBLOCK | (creates ? O_CREAT : 0);
  struct entry entry;
  int problem = descriptor_open(folder, name, flags, 0600, opened);
  if (!problem) problem = handle_stat(*opened, &entry);
  if (!problem && (entry.type != ENTRY_FILE || entry.links > 1)) problem = EINVAL;
  if (problem) handle_close(opened);
  return problem;
}

int shared_file_try_lock(handle file, enum lock_kind kind) {
  int problem = problem_of(flock((int)file, (kind == LOCK_SHARED ? LOCK_SH : LOCK_EX) | LOCK_NB));
  return problem == EWOULDBLOCK ? EBUSY : 0;
}

/* A child that has not reached its exec yet would keep the lock. */
void shared_file_close(handle *file) {
  if (*file != NO_HANDLE) (void)flock((int)*file, LOCK_UN);
  handle_close(file);
}
