#include "runner/commands/dispatcher.h"

#include <stdlib.h>

#include "core/memory.h"
#include "runner/commands/os/tree.h"
#include "runner/jobs/record.h"
#include "runner/os/thread.h"

enum {
  MAX_IDLE = 8,
  OVERDUE_MS = 7000, /* past a timeout or a cancel, and longer than a supervisor tries to kill */
};

struct dispatcher {
  const char *program;
  struct mutex *mutex;
  struct channel *idle[MAX_IDLE];
  size_t idle_count;
};

struct dispatcher *dispatcher_new(const char *program) {
  struct dispatcher *dispatcher = memory_alloc(sizeof *dispatcher);
  dispatcher->program = program;
  dispatcher->mutex = mutex_new();
  return dispatcher;
}

void dispatcher_free(struct dispatcher *dispatcher) {
  for (size_t i = 0; i < dispatcher->idle_count; i++) channel_dismiss(dispatcher->idle[i]);
  mutex_free(dispatcher->mutex);
  free(dispatcher);
}

static struct channel *take_idle(struct dispatcher *dispatcher) {
  mutex_lock(dispatcher->mutex);
  struct channel *channel =
      dispatcher->idle_count > 0 ? dispatcher->idle[--dispatcher->idle_count] : NULL;
  mutex_unlock(dispatcher->mutex);
  return channel;
}

static void give_back(struct dispatcher *dispatcher, struct channel *channel) {
  mutex_lock(dispatcher->mutex);
  bool kept = dispatcher->idle_count < MAX_IDLE;
  if (kept) dispatcher->idle[dispatcher->idle_count++] = channel;
  mutex_unlock(dispatcher->mutex);
  if (!kept) channel_dismiss(channel);
}

static bool is_cancelled(struct request *request) {
  return request && !request_check(request);
}

static void on_cancel(void *channel) {
  channel_hang_up(channel);
}

/* CHANNEL_QUIET means that the supervisor is overdue. */
static enum channel_event exchange(struct channel *channel, struct request *request,
                                   const struct message *task, struct message *outcome) {
  if (!message_send(channel, task)) return CHANNEL_UNREAD;
  uint64_t timeout_ms = json_uint(task->fields, "timeoutMs", 0);
  uint64_t due = timeout_ms > 0 ? clock_now_ms() + timeout_ms : UINT64_MAX - OVERDUE_MS;

  if (request) request_on_cancel(request, on_cancel, channel);
  enum channel_event event;
  while ((event = message_receive(channel, outcome)) == CHANNEL_QUIET) {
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
  job_add_ending(reply, &EXIT_KILLED, timed_out);
  add_counts(reply, "stdout", 0);
  add_counts(reply, "stderr", outcome->body.length);
}

static void release(struct dispatcher *dispatcher, struct channel *channel, struct request *request,
                    const struct message *outcome) {
  if (json_bool(outcome->fields, "keepsJob", false))
    channel_close(channel);
  else if (json_bool(outcome->fields, "last", false) || is_cancelled(request))
    channel_dismiss(channel);
  else
    give_back(dispatcher, channel);
}

bool dispatcher_run(struct dispatcher *dispatcher, struct request *request,
                    const struct message *task, struct message *outcome, struct error *error) {
  struct channel *channel;
  enum channel_event event = CHANNEL_UNREAD;
  /* An idle supervisor may have been killed. If it never read the task, nothing has run. */
  while ((channel = take_idle(dispatcher))) {
    event = exchange(channel, request, task, outcome);
    if (event != CHANNEL_UNREAD) break;
    channel_close(channel);
  }
  if (!channel) {
    channel = channel_to_new_supervisor(dispatcher->program, error);
    if (!channel) return false;
    event = exchange(channel, request, task, outcome);
  }
  if (event == CHANNEL_DATA) {
    release(dispatcher, channel, request, outcome);
    return message_check(outcome, error);
  }

  channel_abandon(channel);
  if (event == CHANNEL_UNREAD || json_bool(task->fields, "background", false))
    return error_set(error, FAIL_IO, "start the command: its supervisor ended unexpectedly");
  describe_loss(outcome, event == CHANNEL_QUIET);
  return true;
}
