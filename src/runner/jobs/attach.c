#include "runner/jobs/attach.h"

#include <stdlib.h>

#include "core/bytes.h"
#include "runner/jobs/control.h"
#include "runner/jobs/log.h"
#include "runner/jobs/store.h"
#include "runner/os/thread.h"
#include "runner/process/message.h"
#include "runner/process/os/lockfile.h"

enum {
  PIECE_BYTES = 32 * 1024,
  PIECE_HEADER_BYTES = 12,
  POLL_MS = 100,     /* for the log of a job whose supervisor has no socket, or no room */
  REFUSED_MS = 1000, /* before a supervisor that had no room is asked again */
  RETRY_MS = 10,
  CONNECT_TIMEOUT_MS = 10000,
};

struct attached {
  char *folder, *record_path;
  struct ipc *supervisor;
  struct message reply; /* it has fields while one is awaited */

  /* For output. */
  uint64_t cursor;
  uint64_t announced; /* how far the supervisor has said that the log reaches */
  uint64_t connect_at;

  /* For input. */
  const cJSON *size;  /* until the terminal has it */
  size_t typed_bytes; /* of the input's start, in the request that is under way */
  uint64_t give_up_at;
};

/* Returns the job's record, or NULL with an error. */
static cJSON *open_job(struct stream *stream) {
  struct attached *self = stream->state;
  struct request *request = &stream->request;
  char *folder = job_store_find(request->session->job_store, request->conversation,
                                json_string(request->params, "id", ""), &request->error);
  cJSON *record = folder ? job_record_read(folder, &request->error) : NULL;
  if (!record) {
    free(folder);
    return NULL;
  }
  *self = (struct attached){.folder = folder, .record_path = job_record_path(folder)};
  return record;
}

static void disconnect(struct attached *self) {
  if (self->supervisor) ipc_close(self->supervisor);
  self->supervisor = NULL;
  message_fini(&self->reply);
}

static void close_job(struct stream *stream) {
  struct attached *self = stream->state;
  disconnect(self);
  free(self->record_path);
  free(self->folder);
}

/* Releases the request. It can fail only on a closed connection, which the reply will show. */
static void ask(struct stream *stream, struct message *request) {
  struct attached *self = stream->state;
  message_send(self->supervisor, request);
  message_fini(request);
  self->reply = message_new();
  stream_wait(stream, ipc_handle(self->supervisor), WAIT_READ);
}

/* While that gives IPC_QUIET, the stream waits for the reply. */
static enum ipc_event receive_reply(struct stream *stream) {
  struct attached *self = stream->state;
  enum ipc_event event = message_receive(self->supervisor, &self->reply);
  if (event == IPC_QUIET) stream_wait(stream, ipc_handle(self->supervisor), WAIT_READ);
  return event;
}

static bool output_open(struct stream *stream) {
  cJSON *record = open_job(stream);
  if (!record) return false;
  cJSON_Delete(record);
  ((struct attached *)stream->state)->cursor = json_uint(stream->request.params, "cursor", 0);
  return true;
}

/* Returns whether the log had anything past the cursor. */
static bool send_piece(struct attached *self, struct buffer *output) {
  buffer_append(output, (char[PIECE_HEADER_BYTES]){0}, PIECE_HEADER_BYTES);
  uint64_t start = job_log_read_part(self->folder, self->cursor, PIECE_BYTES, output);
  size_t length = output->length - PIECE_HEADER_BYTES;
  if (length == 0) {
    buffer_truncate(output, 0);
    return false;
  }
  bytes_put_u32(output->data, (uint32_t)(start >> 32));
  bytes_put_u32(output->data + 4, (uint32_t)start);
  bytes_put_u32(output->data + 8, (uint32_t)length);
  self->cursor = start + length;
  return true;
}

static void await_output(struct stream *stream) {
  struct attached *self = stream->state;
  if (!self->supervisor && clock_now_ms() >= self->connect_at)
    self->supervisor = ipc_connect(self->folder);
  if (!self->supervisor) {
    stream_wait_ms(stream, POLL_MS);
    return;
  }
  /* If the log has been tampered with, asking for our own cursor would be answered at once. */
  uint64_t known = self->cursor > self->announced ? self->cursor : self->announced;
  struct message request = message_new();
  cJSON_AddNumberToObject(request.fields, "cursor", (double)known);
  ask(stream, &request);
}

static bool output_step(struct stream *stream) {
  struct attached *self = stream->state;
  if (stream->output.length > 0) return true;
  if (self->reply.fields) {
    enum ipc_event event = receive_reply(stream);
    if (event == IPC_QUIET) return true;
    self->announced = json_uint(self->reply.fields, "cursor", self->announced);
    message_fini(&self->reply);
    if (event != IPC_DATA) {
      disconnect(self);
      self->connect_at = clock_now_ms() + REFUSED_MS;
    }
  }
  /* This comes first: the log of a job that has ended is complete. */
  bool runs = self->supervisor || lockfile_is_held(self->record_path);
  if (send_piece(self, &stream->output)) return true;
  if (runs) await_output(stream);
  return runs;
}

const struct stream_type stream_job_attach = {sizeof(struct attached), output_open, output_step,
                                              close_job};

static bool fail_input(struct stream *stream, enum error_code code, const char *reason,
                       const char *cause) {
  const cJSON *params = stream->request.params;
  return error_set_reason(&stream->request.error, code, reason, "%s the job %s: %s",
                          json_member(params, "tty") ? "resize" : "type into",
                          json_string(params, "id", ""), cause);
}

static bool input_open(struct stream *stream) {
  cJSON *record = open_job(stream);
  if (!record) return false;
  bool has_terminal = json_member(record, "tty") != NULL;
  cJSON_Delete(record);
  ((struct attached *)stream->state)->size = json_member(stream->request.params, "tty");
  if (has_terminal) return true;
  close_job(stream);
  return fail_input(stream, FAIL_INVALID, "job.no-terminal", "it was not started in a terminal");
}

/* Returns false with an error, or has the stream try again if there is no connection yet. */
static bool connect_for_input(struct stream *stream) {
  struct attached *self = stream->state;
  if (!lockfile_is_held(self->record_path))
    return fail_input(stream, FAIL_INVALID, "job.ended", "it has ended");
  self->supervisor = ipc_connect(self->folder);
  if (!self->give_up_at) self->give_up_at = clock_now_ms() + CONNECT_TIMEOUT_MS;
  if (self->supervisor) {
    self->give_up_at = 0;
    return true;
  }
  stream_wait_ms(stream, RETRY_MS);
  return clock_now_ms() < self->give_up_at ||
         fail_input(stream, FAIL_TIMEOUT, "", "its supervisor does not answer");
}

/* Input leaves the stream only when the terminal has it, so the stream's window bounds it. */
static bool input_step(struct stream *stream) {
  struct attached *self = stream->state;
  struct buffer *input = &stream->input;
  if (self->reply.fields) {
    enum ipc_event event = receive_reply(stream);
    if (event == IPC_QUIET) return true;
    if (event != IPC_DATA) return fail_input(stream, FAIL_INVALID, "job.ended", "it has ended");
    if (!message_check(&self->reply, &stream->request.error)) return false;
    message_fini(&self->reply);
    buffer_consume(input, self->typed_bytes);
    self->size = NULL;
  }
  if (input->length == 0 && !self->size) {
    disconnect(self); /* a supervisor has room for only so many */
    return !stream->input_ended;
  }
  if (!self->supervisor && !connect_for_input(stream)) return false;
  if (!self->supervisor) return true;

  struct message request = message_new();
  if (self->size) cJSON_AddItemToObject(request.fields, "tty", cJSON_Duplicate(self->size, true));
  self->typed_bytes = size_min(input->length, CONTROL_MAX_INPUT_BYTES);
  buffer_append(&request.body, input->data, self->typed_bytes);
  ask(stream, &request);
  return true;
}

const struct stream_type stream_job_input = {sizeof(struct attached), input_open, input_step,
                                             close_job};
