#include "runner/process/os/win32/ipc.h"

#include <stdlib.h>

#include "core/memory.h"
#include "runner/process/os/win32/process.h"
#include "workspace/os/syntax.h"

enum { QUIET_MS = 250, EXIT_WAIT_MS = 1000 };

/* A supervisor gets a console without a window. Its commands share that one, so none opens its own.
 * It starts at the top of its drive, since Windows keeps a process's folder from being removed. */
static bool start_supervisor(const char *program, HANDLE pipe, PROCESS_INFORMATION *started) {
  cJSON *arguments = cJSON_CreateStringArray((const char *[]){program, "supervise"}, 2);
  char *top = string_copy_n(program, syntax_anchor_length(program));
  struct process_plan plan = {.arguments = arguments,
                              .cwd = top,
                              .standard = {pipe},
                              .flags = CREATE_NO_WINDOW | CREATE_BREAKAWAY_FROM_JOB};
  bool runs = process_start(&plan, started);
  if (!runs) {
    /* The bot may be in a job object that lets nothing leave. */
    plan.flags = CREATE_NO_WINDOW;
    runs = process_start(&plan, started);
  }
  DWORD cause = GetLastError();
  free(top);
  cJSON_Delete(arguments);
  SetLastError(cause);
  return runs;
}

struct ipc *ipc_to_new_supervisor(const char *program, struct error *error) {
  struct ipc *ipc = memory_alloc(sizeof *ipc);
  HANDLE other_end = NULL;
  PROCESS_INFORMATION started = {0};
  if (pipe_open(&ipc->pipe, PIPE_WITH_SUPERVISOR, &other_end) &&
      start_supervisor(program, other_end, &started))
    ipc->stop = process_stop_event(started.hProcess);
  if (!ipc->stop) process_fail(error, "start the supervisor", program);
  ipc->supervisor = started.hProcess;
  process_close(&started.hThread);
  process_close(&other_end);
  if (ipc->stop) return ipc;
  ipc_close(ipc);
  return NULL;
}

struct ipc *ipc_to_runner(void) {
  struct ipc *ipc = memory_alloc(sizeof *ipc);
  if (!pipe_adopt(&ipc->pipe, GetStdHandle(STD_INPUT_HANDLE))) exit(EXIT_FAILURE);
  SetStdHandle(STD_INPUT_HANDLE, NULL);
  return ipc;
}

/* Only a ruleset is ever attached, and Windows has none. */
bool ipc_write(struct ipc *ipc, const struct buffer *bytes, int descriptor) {
  return descriptor == NO_DESCRIPTOR && pipe_begin_write(&ipc->pipe, bytes) &&
         pipe_finish_write(&ipc->pipe);
}

enum ipc_event ipc_read(struct ipc *ipc, struct buffer *bytes, int *descriptor) {
  *descriptor = NO_DESCRIPTOR;
  size_t length;
  enum ipc_event event = pipe_read(&ipc->pipe, ipc->supervisor ? QUIET_MS : INFINITE, &length);
  if (event == IPC_DATA) buffer_append(bytes, ipc->pipe.bytes, length);
  return event;
}

void ipc_hang_up(struct ipc *ipc) {
  SetEvent(ipc->stop);
}

void ipc_close(struct ipc *ipc) {
  pipe_close(&ipc->pipe);
  process_close(&ipc->stop);
  process_close(&ipc->supervisor);
  free(ipc);
}

void ipc_dismiss(struct ipc *ipc) {
  pipe_close(&ipc->pipe);
  WaitForSingleObject(ipc->supervisor, EXIT_WAIT_MS);
  ipc_close(ipc);
}

/* Its job object takes the tree along. */
void ipc_abandon(struct ipc *ipc) {
  TerminateProcess(ipc->supervisor, EXIT_FAILURE);
  WaitForSingleObject(ipc->supervisor, PROCESS_KILL_WAIT_MS);
  ipc_close(ipc);
}

void descriptor_close(int descriptor) {
  (void)descriptor;
}
