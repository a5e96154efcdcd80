#include "backends/e2b/process.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "backends/e2b/formats/events.h"
#include "backends/e2b/service.h"
#include "core/memory.h"
#include "wire/frame.h"

enum {
  MAX_BATCH_BYTES = 1024 * 1024,
  SIGNAL_TIMEOUT_MS = 5000,
  MAX_STATUS_BYTES = 200,
  MAX_ORPHANS = 256,
};

/* A process outlives the call that started it, so a shell whose script never comes must end by
 * itself. It waits for the first line, which is a comment. 127 means that there is no `timeout`. */
#define AWAIT_SCRIPT                                                                               \
  "timeout 60 /bin/sh -c 'read -r _' 2>/dev/null; case $? in 0 | 127) exec /bin/sh -s ;; esac"

/* The op ends with the transport. The Start call holds it, and so does the owner until the close.
 */
struct process {
  struct op op;
  struct transport transport;
  struct list in_service;
  struct provider *provider;
  cJSON *access;
  uint32_t pid; /* 0 unless it is known to have started and not known to have ended */

  struct op *output;
  struct e2b_reply output_reply;
  struct event_decoder decoder;

  struct buffer unsent;
  size_t batch_bytes; /* of the SendInput call in flight */
  bool is_mid_write;  /* the last batch ended within a write, and so perhaps within a frame */
  struct e2b_reply input_reply;
};

static void on_event(struct event_decoder *decoder, const struct process_event *event) {
  struct process *self = container_of(decoder, struct process, decoder);
  switch (event->type) {
  case PROCESS_STARTED:
    self->pid = event->pid;
    op_wake(&self->op);
    break;
  case PROCESS_STDOUT: transport_deliver(&self->transport, event->bytes, event->length); break;
  case PROCESS_STDERR:
    transport_deliver_stderr(&self->transport, event->bytes, event->length);
    break;
  case PROCESS_ENDED:
    self->pid = 0;
    op_fail(&self->op, FAIL_BACKEND, E2B_RUNNER_FAILED, "the runner ended: %.*s",
            (int)size_min(event->length, MAX_STATUS_BYTES), event->bytes);
    break;
  }
}

static void on_output(void *listener, const char *bytes, size_t length, struct error *error) {
  struct process *self = listener;
  event_decode(&self->decoder, bytes, length, error);
}

static void on_output_done(struct op *output, void *owner) {
  struct process *self = owner;
  self->output = NULL;
  if (output->error.code) {
    op_cancel(&self->op, &output->error);
  } else if (!reply_is_success(&self->output_reply)) {
    service_fail(&self->op, self->provider, &self->output_reply);
  } else {
    op_fail(&self->op, FAIL_UNREACHABLE, "net.lost", "the sandbox's stream was cut");
  }
  op_release(&self->op);
}

static enum step send_batch(struct process *self) {
  struct buffer body = {0};
  self->batch_bytes = size_min(self->unsent.length, MAX_BATCH_BYTES);
  /* A second ping does no harm, and pings are all that is sent while a long command runs. */
  bool only_pings = !self->is_mid_write && frames_are_pings(self->unsent.data, self->batch_bytes);
  self->is_mid_write = self->batch_bytes < self->unsent.length;
  input_append(&body, self->pid, self->unsent.data, self->batch_bytes);
  buffer_consume(&self->unsent, self->batch_bytes);
  if (self->unsent.length == 0) buffer_fini(&self->unsent);

  struct e2b_request request = {
      .what = "send to the sandbox",
      .method = "POST",
      .body = body.data,
      .body_length = body.length,
      .repeatable = only_pings,
  };
  struct op *child = envd_send(self->provider, self->access, &self->input_reply, request,
                               "/process.Process/SendInput");
  buffer_fini(&body);
  return op_await(&self->op, child);
}

static enum step process_step(struct op *op) {
  struct process *self = container_of(op, struct process, op);
  if (self->batch_bytes && !reply_is_success(&self->input_reply)) {
    return service_fail(op, self->provider, &self->input_reply);
  }
  self->batch_bytes = 0;
  return self->pid && self->unsent.length ? send_batch(self) : STEP_WAIT;
}

/* Dropping the Start call does not end a process. Nobody waits for this: a runner that it misses
 * ends by itself when its input stays silent. */
static void send_kill(struct process *self, uint32_t pid) {
  char *body =
      string_format("{\"process\":{\"pid\":%" PRIu32 "},\"signal\":\"SIGNAL_SIGKILL\"}", pid);
  struct e2b_request request = {
      .what = "end the runner",
      .method = "POST",
      .body = body,
      .body_length = strlen(body),
  };
  struct op *sending =
      envd_send(self->provider, self->access, NULL, request, "/process.Process/SendSignal");
  free(body);
  op_set_deadline(sending, SIGNAL_TIMEOUT_MS, FAIL_TIMEOUT, "", request.what);
  op_start(sending, NULL, NULL);
}

static const char *sandbox_id_of(const struct process *self) {
  return json_string(self->access, "id", "");
}

/* The signal misses a sandbox that has been paused, whose commands would then go on after the
 * resume although their calls have failed. So the next start there repeats it. */
static void kill_and_remember(struct process *self) {
  cJSON *orphans = service_of(self->provider)->orphans;
  if (cJSON_GetArraySize(orphans) == MAX_ORPHANS) cJSON_DeleteItemFromArray(orphans, 0);
  cJSON_AddNumberToObject(orphans, sandbox_id_of(self), self->pid);
  send_kill(self, self->pid);
}

static void kill_orphan(struct process *self) {
  cJSON *orphans = service_of(self->provider)->orphans;
  uint32_t pid = (uint32_t)json_uint(orphans, sandbox_id_of(self), 0);
  if (!pid) return;
  cJSON_DeleteItemFromObjectCaseSensitive(orphans, sandbox_id_of(self));
  send_kill(self, pid);
}

static void process_abort(struct op *op) {
  struct process *self = container_of(op, struct process, op);
  list_remove(&self->in_service);
  if (self->output) op_cancel(self->output, &op->error);
  if (self->pid && !op->driver->closing) kill_and_remember(self);
  transport_end(&self->transport, &op->error);
}

static void process_release(struct op *op) {
  struct process *self = container_of(op, struct process, op);
  event_decoder_fini(&self->decoder);
  reply_fini(&self->output_reply);
  reply_fini(&self->input_reply);
  buffer_fini(&self->unsent);
  cJSON_Delete(self->access);
  provider_release(self->provider);
}

static void process_write(struct transport *transport, struct buffer *bytes) {
  struct process *self = container_of(transport, struct process, transport);
  buffer_append(&self->unsent, bytes->data, bytes->length);
  buffer_fini(bytes);
  op_wake(&self->op);
}

static size_t process_backlog(const struct transport *transport) {
  const struct process *self = container_of(transport, struct process, transport);
  return self->unsent.length + self->batch_bytes;
}

static void process_close(struct transport *transport) {
  struct process *self = container_of(transport, struct process, transport);
  op_fail(&self->op, FAIL_CANCELLED, "", "the stream was closed");
  op_release(&self->op);
}

static struct op *request_start(struct process *self) {
  cJSON *message = cJSON_CreateObject();
  cJSON *command = cJSON_AddObjectToObject(message, "process");
  cJSON_AddStringToObject(command, "cmd", "/bin/sh");
  const char *const args[] = {"-c", AWAIT_SCRIPT};
  cJSON_AddItemToObject(command, "args", cJSON_CreateStringArray(args, COUNT_OF(args)));
  cJSON_AddStringToObject(command, "cwd", "/"); /* a command may have removed the default one */
  cJSON_AddTrueToObject(message, "stdin");
  char *json = json_print(message);
  struct buffer body = {0};
  envelope_append(&body, json);

  struct e2b_request request = {
      .what = "run the runner",
      .method = "POST",
      .content_type = "application/connect+json",
      .body = body.data,
      .body_length = body.length,
      .repeatable = true, /* a spare shell gets no input, so it only ends */
      .on_body = on_output,
      .listener = self,
  };
  struct op *sending = envd_send(self->provider, self->access, &self->output_reply, request,
                                 "/process.Process/Start");
  buffer_fini(&body);
  free(json);
  cJSON_Delete(message);
  return sending;
}

struct transport *process_start(struct provider *provider, const cJSON *access) {
  static const struct op_type type = {.name = "e2b.process",
                                      .step = process_step,
                                      .abort = process_abort,
                                      .release = process_release};
  static const struct transport_type transport_type = {process_write, process_backlog,
                                                       process_close};
  struct process *self = OP_NEW(provider->driver, &type, struct process);
  self->transport.type = &transport_type;
  self->provider = provider_retain(provider);
  self->access = cJSON_Duplicate(access, true);
  self->decoder.on_event = on_event;
  list_append(&service_of(provider)->processes, &self->in_service);
  op_hold(&self->op);
  op_start(&self->op, NULL, NULL);

  kill_orphan(self);
  self->output = request_start(self);
  op_hold(&self->op);
  op_start(self->output, on_output_done, self);
  return &self->transport;
}

bool process_was_cut_off(const struct transport *transport) {
  const struct process *self = container_of(transport, struct process, transport);
  return self->pid && self->op.error.code == FAIL_UNREACHABLE;
}

void processes_end(struct provider *provider, const char *sandbox_id) {
  list_for_each (node, &service_of(provider)->processes) {
    struct process *self = container_of(node, struct process, in_service);
    if (strcmp(sandbox_id_of(self), sandbox_id) != 0) continue;
    op_fail(&self->op, FAIL_UNREACHABLE, "sandbox.suspended",
            "the sandbox has run for as long as E2B allows at a stretch; the next call resumes it");
  }
}
