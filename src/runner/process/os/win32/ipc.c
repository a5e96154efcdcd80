#include "runner/process/os/win32/ipc.h"

#include <stdlib.h>

#include "core/memory.h"
#include "runner/disk/disk.h"
#include "runner/process/os/win32/process.h"
#include "workspace/os/syntax.h"
#include "workspace/path.h"

enum { QUIET_MS = 250, EXIT_WAIT_MS = 1000, OWN_WAITS = 8 };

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
  ipc->read_timeout_ms = QUIET_MS;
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
  ipc->read_timeout_ms = INFINITE;
  if (!pipe_adopt(&ipc->pipe, GetStdHandle(STD_INPUT_HANDLE))) exit(EXIT_FAILURE);
  SetStdHandle(STD_INPUT_HANDLE, NULL);
  return ipc;
}

/* Only rulesets are ever attached, and Windows has none. */
bool ipc_write(struct ipc *ipc, const struct buffer *bytes, const struct descriptors *descriptors) {
  return descriptors->count == 0 && pipe_begin_write(&ipc->pipe, bytes) &&
         pipe_finish_write(&ipc->pipe);
}

enum ipc_event ipc_read(struct ipc *ipc, struct buffer *bytes, struct descriptors *descriptors) {
  (void)descriptors;
  size_t length;
  enum ipc_event event = pipe_read(&ipc->pipe, ipc->read_timeout_ms, &length);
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

void descriptors_close(struct descriptors *descriptors) {
  (void)descriptors;
}

/* A job's socket is a named pipe, and a file in the job's folder has its name. By default, only the
 * user and administrators may write to a pipe. */
#define NAME_FILE "pipe"

struct ipc_listener {
  char name[PIPE_NAME_BYTES];
  struct ipc *next; /* its `reading` stands for the wait for a client */
};

/* Takes the handle. */
static struct ipc *ipc_new(HANDLE end) {
  if (end == INVALID_HANDLE_VALUE) return NULL;
  struct ipc *ipc = memory_alloc(sizeof *ipc);
  if (pipe_adopt(&ipc->pipe, end)) return ipc;
  ipc_close(ipc);
  return NULL;
}

static struct ipc *await_client(const char *name, DWORD flags) {
  struct ipc *ipc = ipc_new(CreateNamedPipeA(
      name, PIPE_ACCESS_DUPLEX | FILE_FLAG_OVERLAPPED | flags, PIPE_REJECT_REMOTE_CLIENTS,
      PIPE_UNLIMITED_INSTANCES, PIPE_READ_BYTES, PIPE_READ_BYTES, 0, NULL));
  if (!ipc) return NULL;
  struct pipe *pipe = &ipc->pipe;
  pipe->is_reading =
      !ConnectNamedPipe(pipe->end, &pipe->reading) && GetLastError() == ERROR_IO_PENDING;
  if (!pipe->is_reading) SetEvent(pipe->reading.hEvent);
  return ipc;
}

struct ipc_listener *ipc_listen(const char *folder) {
  struct ipc_listener *listener = memory_alloc(sizeof *listener);
  if (pipe_choose_name(listener->name))
    listener->next = await_client(listener->name, FILE_FLAG_FIRST_PIPE_INSTANCE);
  if (!listener->next) {
    free(listener);
    return NULL;
  }
  char *path = path_join(folder, NAME_FILE);
  disk_create(path, listener->name);
  free(path);
  return listener;
}

void ipc_listener_close(struct ipc_listener *listener) {
  ipc_close(listener->next);
  free(listener);
}

struct ipc *ipc_accept(struct ipc_listener *listener) {
  struct ipc *accepted = listener->next, *next = await_client(listener->name, 0);
  if (!next) return NULL;
  listener->next = next;
  accepted->pipe.is_reading = false;
  return accepted;
}

size_t ipc_max_accepted(void) {
  return MAXIMUM_WAIT_OBJECTS - OWN_WAITS;
}

/* Once the supervisor is gone, anyone may take its pipe's name. They must not act as us. */
struct ipc *ipc_connect(const char *folder) {
  char *path = path_join(folder, NAME_FILE);
  struct buffer name = {0};
  disk_read(path, &name);
  struct ipc *ipc = ipc_new(
      CreateFileA(buffer_string(&name), GENERIC_READ | GENERIC_WRITE, 0, NULL, OPEN_EXISTING,
                  FILE_FLAG_OVERLAPPED | SECURITY_SQOS_PRESENT | SECURITY_ANONYMOUS, NULL));
  buffer_fini(&name);
  free(path);
  return ipc;
}

handle ipc_listener_handle(struct ipc_listener *listener) {
  return (handle)listener->next->pipe.reading.hEvent;
}

handle ipc_handle(struct ipc *ipc) {
  return (handle)pipe_readable(&ipc->pipe);
}
