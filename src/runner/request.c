/* A call's life on the runner, and its input and output. */
#include <stdlib.h>
#include <string.h>

#include "core/bytes.h"
#include "core/memory.h"
#include "runner/server.h"

enum { CREDIT_BATCH_BYTES = WIRE_MIN_WINDOW / 4 };

enum { MAX_CONVERSATION_LENGTH = 160 };

static struct served_call *call_of(struct request *request) {
  return container_of(request, struct served_call, request);
}

bool conversation_is_key(const char *text) {
  size_t length = strspn(text, "abcdefghijklmnopqrstuvwxyz0123456789-_");
  return length > 0 && length <= MAX_CONVERSATION_LENGTH && text[length] == '\0';
}

bool request_is_cancelled(struct request *request) {
  return atomic_load(&call_of(request)->cancelled);
}

bool request_check(struct request *request) {
  if (!request_is_cancelled(request)) return true;
  return error_set(&request->error, FAIL_CANCELLED, "cancelled");
}

void request_on_cancel(struct request *request, void (*wake)(void *), void *context) {
  struct served_call *call = call_of(request);
  mutex_lock(call->server->lock);
  call->on_cancel = wake;
  call->cancel_context = context;
  if (wake && atomic_load(&call->cancelled)) wake(context);
  mutex_unlock(call->server->lock);
}

static void give_credit(struct served_call *call, size_t bytes) {
  call->owed_credit += bytes;
  if (call->owed_credit < CREDIT_BATCH_BYTES) return;
  frame_encode_credit(&call->frames, call->id, (uint32_t)call->owed_credit);
  call->owed_credit = 0;
  server_send(call->server, &call->frames);
}

bool request_read(struct request *request, struct buffer *input, bool *ended) {
  struct served_call *call = call_of(request);
  struct mutex *lock = call->server->lock;
  mutex_lock(lock);
  while (!call->input.length && !call->input_ended && !atomic_load(&call->cancelled)) {
    condition_wait(call->changed, lock);
  }
  size_t length = call->input.length;
  buffer_move(input, &call->input);
  mutex_unlock(lock);

  *ended = length == 0;
  give_credit(call, length);
  return request_check(request);
}

/* Waits for credit, then moves the gathered output, at most one chunk, into a frame. */
static bool frame_output(struct served_call *call) {
  struct buffer *output = &call->output;
  if (output->length == 0) return true;
  struct mutex *lock = call->server->lock;
  mutex_lock(lock);
  while (call->output_credit < output->length && !atomic_load(&call->cancelled)) {
    condition_wait(call->changed, lock);
  }
  call->output_credit -= size_min(output->length, call->output_credit);
  mutex_unlock(lock);
  if (!request_check(&call->request)) return false;
  frame_encode(&call->frames, &(struct frame){FRAME_DATA, call->id, output->data, output->length});
  buffer_truncate(output, 0);
  return true;
}

bool request_flush(struct request *request) {
  struct served_call *call = call_of(request);
  if (!frame_output(call)) return false;
  server_send(call->server, &call->frames);
  return true;
}

bool request_write(struct request *request, const void *bytes, size_t length) {
  struct served_call *call = call_of(request);
  for (const char *next = bytes; length > 0;) {
    if (call->output.length == WIRE_MAX_CHUNK && !request_flush(request)) return false;
    size_t taken = size_min(length, WIRE_MAX_CHUNK - call->output.length);
    buffer_append(&call->output, next, taken);
    next += taken;
    length -= taken;
  }
  return request_check(request);
}

bool request_write_json_line(struct request *request, cJSON *value) {
  char *text = json_print(value);
  cJSON_Delete(value);
  bool written = request_write(request, text, strlen(text)) && request_write(request, "\n", 1);
  free(text);
  return written;
}

void request_encode_answer(struct request *request, uint32_t id, struct buffer *frames) {
  struct error *error = &request->error;
  if (error->code) {
    cJSON_AddStringToObject(request->reply, "code", error_code_name(error->code));
    cJSON_AddStringToObject(request->reply, "message", error->message);
    cJSON_AddStringToObject(request->reply, "reason", error->reason);
  }
  char *text = json_print(request->reply);
  if (strlen(text) > WIRE_MAX_JSON) {
    free(text);
    text = string_copy("{\"code\":\"LIMIT\",\"message\":\"the reply is too large\"}");
    error->code = FAIL_LIMIT;
  }
  enum frame_type type = error->code ? FRAME_FAILURE : FRAME_REPLY;
  frame_encode(frames, &(struct frame){type, id, text, strlen(text)});
  free(text);
}

/* The last output and the answer leave in one write. */
static void answer(struct served_call *call, bool succeeded) {
  struct request *request = &call->request;
  if (succeeded) request->error = (struct error){0};
  if (!succeeded || !frame_output(call)) {
    error_set(&request->error, FAIL_BACKEND, "the runner failed and gave no cause");
  }
  request_encode_answer(request, call->id, &call->frames);
  server_send(call->server, &call->frames);
}

static void finish(struct served_call *call, bool succeeded) {
  answer(call, succeeded);
  struct server *server = call->server;
  mutex_lock(server->lock);
  list_remove(&call->in_server);
  if (server->has_ended) condition_broadcast(server->changed);
  mutex_unlock(server->lock);

  condition_free(call->changed);
  buffer_fini(&call->input);
  buffer_fini(&call->output);
  buffer_fini(&call->frames);
  cJSON_Delete(call->params);
  cJSON_Delete(call->request.reply);
  free(call);
}

static void run(struct work *work) {
  struct served_call *call = container_of(work, struct served_call, work);
  struct request *request = &call->request;
  bool succeeded = request_check(request) && session_serve(&call->server->session, request);
  request_on_cancel(request, NULL, NULL);
  finish(call, succeeded);
}

void served_call_start(struct server *server, const struct frame *frame) {
  struct served_call *call = memory_alloc(sizeof *call);
  call->work.run = run;
  call->server = server;
  call->id = frame->id;
  call->request.params = call->params = cJSON_ParseWithLength(frame->payload, frame->length);
  call->request.reply = cJSON_CreateObject();
  call->changed = condition_new();
  call->output_credit = WIRE_MIN_WINDOW;
  mutex_lock(server->lock);
  atomic_init(&call->cancelled, server->has_ended);
  list_append(&server->calls, &call->in_server);
  mutex_unlock(server->lock);

  struct error *error = &call->request.error;
  if (!pool_submit(server->pool, &call->work)) {
    finish(call, error_set(error, FAIL_LIMIT, "the machine's process limit is reached"));
  }
}

void served_call_cancel(struct served_call *call) {
  atomic_store(&call->cancelled, true);
  if (call->on_cancel) call->on_cancel(call->cancel_context);
  condition_signal(call->changed);
}

void served_call_receive(struct served_call *call, const struct frame *frame) {
  switch (frame->type) {
  case FRAME_DATA:
    if (call->input.length + frame->length > WIRE_MAX_WINDOW) {
      served_call_cancel(call);
    } else {
      buffer_append(&call->input, frame->payload, frame->length);
    }
    break;
  case FRAME_END: call->input_ended = true; break;
  case FRAME_CREDIT: call->output_credit += bytes_get_u32(frame->payload); break;
  case FRAME_CANCEL: served_call_cancel(call); break;
  default: return;
  }
  condition_signal(call->changed);
}
