#include "runner/commands/os/win32/channel.h"

#include <stdlib.h>

#include "core/memory.h"
#include "runner/commands/os/win32/process.h"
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

struct channel *channel_to_new_supervisor(const char *program, struct error *error) {
  struct channel *channel = memory_alloc(sizeof *channel);
  HANDLE other_end = NULL;
  PROCESS_INFORMATION started = {0};
  if (pipe_open(&channel->pipe, PIPE_WITH_SUPERVISOR, &other_end) &&
      start_supervisor(program, other_end, &started))
    channel->stop = process_stop_event(started.hProcess);
  if (!channel->stop) process_fail(error, "start the supervisor", program);
  channel->supervisor = started.hProcess;
  process_close(&started.hThread);
  process_close(&other_end);
  if (channel->stop) return channel;
  channel_close(channel);
  return NULL;
}

struct channel *channel_to_runner(void) {
  struct channel *channel = memory_alloc(sizeof *channel);
  if (!pipe_adopt(&channel->pipe, GetStdHandle(STD_INPUT_HANDLE))) exit(EXIT_FAILURE);
  SetStdHandle(STD_INPUT_HANDLE, NULL);
  return channel;
}

/* Only a ruleset is ever attached, and Windows has none. */
bool channel_write(struct channel *channel, const struct buffer *bytes, int attachment) {
  return attachment == NO_ATTACHMENT && pipe_begin_write(&channel->pipe, bytes) &&
         pipe_finish_write(&channel->pipe);
}

enum channel_event channel_read(struct channel *channel, struct buffer *bytes, int *attachment) {
  *attachment = NO_ATTACHMENT;
  size_t length;
  enum channel_event event =
      pipe_read(&channel->pipe, channel->supervisor ? QUIET_MS : INFINITE, &length);
  if (event == CHANNEL_DATA) buffer_append(bytes, channel->pipe.bytes, length);
  return event;
}

void channel_hang_up(struct channel *channel) {
  SetEvent(channel->stop);
}

void channel_close(struct channel *channel) {
  pipe_close(&channel->pipe);
  process_close(&channel->stop);
  process_close(&channel->supervisor);
  free(channel);
}

void channel_dismiss(struct channel *channel) {
  pipe_close(&channel->pipe);
  WaitForSingleObject(channel->supervisor, EXIT_WAIT_MS);
  channel_close(channel);
}

/* Its job object takes the tree along. */
void channel_abandon(struct channel *channel) {
  TerminateProcess(channel->supervisor, EXIT_FAILURE);
  WaitForSingleObject(channel->supervisor, PROCESS_KILL_WAIT_MS);
  channel_close(channel);
}

void attachment_close(int attachment) {
  (void)attachment;
}
