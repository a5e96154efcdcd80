#include "runner/process/os/win32/pipe.h"

#include <inttypes.h>
#include <stdio.h>

#include "runner/os/system.h"
#include "runner/process/os/win32/process.h"

/* Runtimes ask a pipe about itself, hence the rights to attributes. */
static const struct {
  DWORD our_mode, their_access, their_flags;
} uses[] = {
    [PIPE_FROM_CHILD] = {PIPE_ACCESS_INBOUND, GENERIC_WRITE | FILE_READ_ATTRIBUTES, 0},
    [PIPE_TO_CHILD] = {PIPE_ACCESS_OUTBOUND, GENERIC_READ | FILE_WRITE_ATTRIBUTES, 0},
    [PIPE_WITH_SUPERVISOR] = {PIPE_ACCESS_DUPLEX, GENERIC_READ | GENERIC_WRITE,
                              FILE_FLAG_OVERLAPPED},
};

bool pipe_adopt(struct pipe *pipe, HANDLE end) {
  pipe->end = end;
  pipe->reading.hEvent = CreateEventW(NULL, TRUE, FALSE, NULL);
  pipe->writing.hEvent = CreateEventW(NULL, TRUE, FALSE, NULL);
  return pipe->reading.hEvent && pipe->writing.hEvent;
}

bool pipe_choose_name(char name[PIPE_NAME_BYTES]) {
  uint32_t number;
  if (!random_u32(&number)) return false;
  snprintf(name, PIPE_NAME_BYTES, "\\\\.\\pipe\\chatluna-environment-%lx-%" PRIx32,
           GetCurrentProcessId(), number);
  return true;
}

bool pipe_open(struct pipe *pipe, enum pipe_use use, HANDLE *other_end) {
  char name[PIPE_NAME_BYTES];
  if (!pipe_choose_name(name)) return false;
  HANDLE ours = CreateNamedPipeA(
      name, uses[use].our_mode | FILE_FLAG_OVERLAPPED | FILE_FLAG_FIRST_PIPE_INSTANCE,
      PIPE_REJECT_REMOTE_CLIENTS, 1, PIPE_READ_BYTES, PIPE_READ_BYTES, 0, NULL);
  if (ours == INVALID_HANDLE_VALUE || !pipe_adopt(pipe, ours)) return false;

  SECURITY_ATTRIBUTES inheritable = {.nLength = sizeof inheritable, .bInheritHandle = TRUE};
  HANDLE theirs = CreateFileA(name, uses[use].their_access, 0, &inheritable, OPEN_EXISTING,
                              uses[use].their_flags, NULL);
  if (theirs == INVALID_HANDLE_VALUE) return false;
  *other_end = theirs;
  return true;
}

void pipe_close(struct pipe *pipe) {
  DWORD length;
  if (pipe->is_reading || pipe->is_writing) CancelIoEx(pipe->end, NULL);
  if (pipe->is_reading) GetOverlappedResult(pipe->end, &pipe->reading, &length, TRUE);
  if (pipe->is_writing) pipe_finish_write(pipe);
  pipe->is_reading = false;
  process_close(&pipe->end);
  process_close(&pipe->reading.hEvent);
  process_close(&pipe->writing.hEvent);
}

static bool has_begun(BOOL has_ended) {
  return has_ended || GetLastError() == ERROR_IO_PENDING;
}

HANDLE pipe_readable(struct pipe *pipe) {
  if (!pipe->is_reading)
    pipe->is_reading =
        has_begun(ReadFile(pipe->end, pipe->bytes, sizeof pipe->bytes, NULL, &pipe->reading));
  if (!pipe->is_reading) SetEvent(pipe->reading.hEvent);
  return pipe->reading.hEvent;
}

enum ipc_event pipe_read(struct pipe *pipe, DWORD timeout_ms, size_t *length) {
  if (WaitForSingleObject(pipe_readable(pipe), timeout_ms) == WAIT_TIMEOUT) return IPC_QUIET;
  DWORD count = 0;
  bool is_open = pipe->is_reading && GetOverlappedResult(pipe->end, &pipe->reading, &count, TRUE);
  pipe->is_reading = false;
  *length = count;
  return is_open ? IPC_DATA : IPC_CLOSED;
}

bool pipe_begin_write(struct pipe *pipe, const struct buffer *bytes) {
  pipe->is_writing =
      has_begun(WriteFile(pipe->end, bytes->data, (DWORD)bytes->length, NULL, &pipe->writing));
  return pipe->is_writing;
}

bool pipe_finish_write(struct pipe *pipe) {
  DWORD length;
  pipe->is_writing = false;
  return GetOverlappedResult(pipe->end, &pipe->writing, &length, TRUE);
}
