/* The lock is on one byte far past the file's end, where it stops no reader or writer. */
#include "runner/undo/os/shared_file.h"

#include <errno.h>

#include "workspace/os/win32/native.h"

enum { LOCKED_BYTE_HIGH = 0x40000000 };

int shared_file_open(handle folder, const char *name, bool creates, handle *opened) {
  struct opening how = {.access = FILE_READ_DATA | FILE_APPEND_DATA,
                        .disposition = creates ? FILE_OPEN_IF : FILE_OPEN,
                        .options = FILE_NON_DIRECTORY_FILE};
  struct entry entry;
  int problem = native_open(folder, name, how, opened);
  if (!problem) problem = handle_stat(*opened, &entry);
  if (!problem && (entry.type != ENTRY_FILE || entry.links > 1)) problem = EINVAL;
  if (problem) handle_close(opened);
  return problem;
}

int shared_file_try_lock(handle file, enum lock_kind kind) {
  DWORD flags = LOCKFILE_FAIL_IMMEDIATELY | (kind == LOCK_SHARED ? 0 : LOCKFILE_EXCLUSIVE_LOCK);
  OVERLAPPED position = {.OffsetHigh = LOCKED_BYTE_HIGH};
  return problem_of(LockFileEx((HANDLE)file, flags, 0, 1, 0, &position)) == EBUSY ? EBUSY : 0;
}

/* Closing the file would unlock it too, but only when the system gets round to it. */
void shared_file_close(handle *file) {
  if (*file != NO_HANDLE)
    UnlockFileEx((HANDLE)*file, 0, 1, 0, &(OVERLAPPED){.OffsetHigh = LOCKED_BYTE_HIGH});
  handle_close(file);
}
