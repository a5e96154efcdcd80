#include "runner/process/dispatcher.h"

#include <stdlib.h>

#include "core/memory.h"
#include "runner/os/thread.h"
#include "runner/process/program.h"

enum {
  MAX_IDLE = 8,
  OVERDUE_MS = 7000, /* past a timeout or a cancel, and longer than a supervisor tries to kill */
};

struct dispatcher {
  const char *path;
  struct program *program;
  struct mutex *mutex;
  struct ipc *idle[MAX_IDLE];
  size_t idle_count;
};

struct dispatcher *dispatcher_new(const char *program) {
  struct dispatcher *dispatcher = memory_alloc(sizeof *dispatcher);
  dispatcher->path = program;
  dispatcher->program = program_open(program);
  dispatcher->mutex = mutex_new();
  return dispatcher;
}

void dispatcher_free(struct dispatcher *dispatcher) {
  for (size_t i = 0; i < dispatcher->idle_count; i++) ipc_dismiss(dispatcher->idle[i]);
  program_close(dispatcher->program);
  mutex_free(dispatcher->mutex);
  free(dispatcher);
}

static struct ipc *take_idle(struct dispatcher *dispatcher) {
  mutex_lock(dispatcher->mutex);
  struct ipc *ipc = dispatcher->idle_count > 0 ? dispatcher->idle[--dispatcher->idle_count] : NULL;
  mutex_unlock(dispatcher->mutex);
  return ipc;
}

static void give_back(struct dispatcher *dispatcher, struct ipc *ipc) {
  mutex_lock(dispatcher->mutex);
  bool kept = dispatcher->idle_count < MAX_IDLE;
  if (kept) dispatcher->idle[dispatcher->idle_count++] = ipc;
  mutex_unlock(dispatcher->mutex);
  if (!kept) ipc_dismiss(ipc);
}

static bool is_cancelled(struct request *request) {
  return request && !request_check(request);
}

static void on_cancel(void *ipc) {
  ipc_hang_up(ipc);
}

/* IPC_QUIET means that the supervisor is overdue. */
static enum ipc_event exchange(struct ipc *ipc, struct request *request, const struct message *spec,
                               struct message *outcome) {
  if (!message_send(ipc, spec)) return IPC_UNREAD;
  uint64_t timeout_ms = json_uint(spec->fields, "timeoutMs", 0);
  uint64_t due = timeout_ms > 0 ? clock_now_ms() + timeout_ms : UINT64_MAX - OVERDUE_MS;

  if (request) request_on_cancel(request, on_cancel, ipc);
  enum ipc_event event;
  while ((event = message_receive(ipc, outcome)) == IPC_QUIET) {
    uint64_t now = clock_now_ms();
    if (now < due && is_cancelled(request)) due = now;
    if (now > due + OVERDUE_MS) break;
  }
  if (request) request_on_cancel(request, NULL, NULL);
  return event;
}

static void add_counts(cJSON *reply, const char *stream, size_t length) {
  cJSON *counts = cJSON_AddObjectToObject(reply, stream);
  cJSON_AddNumberToObject(counts, "head", (double)length);
  cJSON_AddNumberToObject(counts, "omitted", 0);
  cJSON_AddNumberToObject(counts, "tail", 0);
}

/* The output was in the supervisor's memory, so all that is left to report is the kill. */
static void describe_loss(struct message *outcome, bool timed_out) {
  message_fini(outcome);
  *outcome = message_new();
  buffer_append_string(&outcome->body,
                       "[command killed: its supervisor was killed or stopped; output is lost]\n");
  cJSON *reply = cJSON_AddObjectToObject(outcome->fields, "reply");
  exit_status_add(reply, &EXIT_KILLED, timed_out);
  add_counts(reply, "stdout", 0);
  add_counts(reply, "stderr", outcome->body.length);
}

static void release(struct dispatcher *dispatcher, struct ipc *ipc, struct request *request,
                    const struct message *outcome) {
  if (json_bool(outcome->fields, "keepsJob", false))
    ipc_close(ipc);
  else if (json_bool(outcome->fields, "last", false) || is_cancelled(request))
    ipc_dismiss(ipc);
  else
    give_back(dispatcher, ipc);
}

bool dispatcher_run(struct dispatcher *dispatcher, struct request *request,
                    const struct message *spec, struct message *outcome, struct error *error) {
  struct ipc *ipc;
  enum ipc_event event = IPC_UNREAD;
  /* An idle supervisor may have been killed. If it never read the spec, nothing has run. */
  while ((ipc = take_idle(dispatcher))) {
    event = exchange(ipc, request, spec, outcome);
    if (event != IPC_UNREAD) break;
    ipc_close(ipc);
  }
  if (!ipc) {
    if (!program_restore(dispatcher->program, error)) return false;
    ipc = ipc_to_new_supervisor(dispatcher->path, error);
    if (!ipc) return false;
    event = exchange(ipc, request, spec, outcome);
  }
  if (event == IPC_DATA) {
    release(dispatcher, ipc, request, outcome);
    return message_check(outcome, error);
  }

  ipc_abandon(ipc);
  if (event == IPC_UNREAD || json_bool(spec->fields, "background", false))
    return error_set(error, FAIL_IO, "start the command: its supervisor ended unexpectedly");
  describe_loss(outcome, event == IPC_QUIET);
  return true;
}
