/* Our end of a pipe to another process. An anonymous pipe cannot be waited on, so it is a named one
 * with one instance, which we connect to at once. */
#pragma once

#include <windows.h>

#include "core/buffer.h"
#include "runner/process/os/ipc.h"

enum { PIPE_READ_BYTES = 64 * 1024, PIPE_NAME_BYTES = 64 };

/* All zeroes is a closed pipe. An open one must not move. */
struct pipe {
  HANDLE end;
  OVERLAPPED reading, writing; /* each event is set when its transfer has ended */
  bool is_reading, is_writing;
  char bytes[PIPE_READ_BYTES];
};

enum pipe_use { PIPE_FROM_CHILD, PIPE_TO_CHILD, PIPE_WITH_SUPERVISOR };

/* One that nobody can foresee. */
bool pipe_choose_name(char name[PIPE_NAME_BYTES]);
/* Gives the other end, which a child can inherit. These two leave the last error on failure. */
bool pipe_open(struct pipe *, enum pipe_use, HANDLE *other_end);
/* Takes an end that is open for overlapped transfers. */
bool pipe_adopt(struct pipe *, HANDLE end);
/* What was written can still be read at the other end. */
void pipe_close(struct pipe *);

/* An event that is set once pipe_read() would not wait. */
HANDLE pipe_readable(struct pipe *);
/* At IPC_DATA, `bytes` holds `*length` new bytes until the next call. */
enum ipc_event pipe_read(struct pipe *, DWORD timeout_ms, size_t *length);

/* The bytes must last until the write has ended, or the pipe is closed. */
bool pipe_begin_write(struct pipe *, const struct buffer *bytes);
bool pipe_finish_write(struct pipe *);
