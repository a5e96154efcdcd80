#include "runner/process/message.h"

#include <stdlib.h>
#include <string.h>

#include "core/bytes.h"

/* The lengths of the fields and of the body. */
enum { HEADER_BYTES = 8 };

struct message message_new(void) {
  return (struct message){.fields = cJSON_CreateObject()};
}

void message_fini(struct message *message) {
  cJSON_Delete(message->fields);
  buffer_fini(&message->body);
  descriptors_close(&message->descriptors);
  *message = (struct message){0};
}

bool message_send(struct ipc *ipc, const struct message *message) {
  char *fields = json_print(message->fields);
  char header[HEADER_BYTES];
  bytes_put_u32(header, (uint32_t)strlen(fields));
  bytes_put_u32(header + 4, (uint32_t)message->body.length);

  struct buffer bytes = {0};
  buffer_append(&bytes, header, sizeof header);
  buffer_append_string(&bytes, fields);
  buffer_append(&bytes, message->body.data, message->body.length);
  bool sent = ipc_write(ipc, &bytes, &message->descriptors);
  buffer_fini(&bytes);
  free(fields);
  return sent;
}

static bool is_complete(const struct buffer *bytes) {
  if (bytes->length < HEADER_BYTES) return false;
  uint64_t announced = (uint64_t)bytes_get_u32(bytes->data) + bytes_get_u32(bytes->data + 4);
  return bytes->length - HEADER_BYTES >= announced;
}

enum ipc_event message_receive(struct ipc *ipc, struct message *message) {
  struct buffer *bytes = &message->body;
  while (!is_complete(bytes)) {
    enum ipc_event event = ipc_read(ipc, bytes, &message->descriptors);
    if (event != IPC_DATA) return event;
  }
  size_t fields_length = bytes_get_u32(bytes->data);
  cJSON_Delete(message->fields);
  message->fields = cJSON_ParseWithLength(bytes->data + HEADER_BYTES, fields_length);
  buffer_consume(bytes, HEADER_BYTES + fields_length);
  return message->fields ? IPC_DATA : IPC_CLOSED;
}

void message_set_failure(struct message *message, const struct error *error) {
  cJSON *failure = cJSON_AddObjectToObject(message->fields, "failure");
  cJSON_AddStringToObject(failure, "code", error_code_name(error->code));
  cJSON_AddStringToObject(failure, "reason", error->reason);
  cJSON_AddStringToObject(failure, "message", error->message);
}

bool message_check(const struct message *message, struct error *error) {
  const cJSON *failure = json_member(message->fields, "failure");
  if (!failure) return true;
  return error_set_reason(error, error_code_from_name(json_string(failure, "code", "")),
                          json_string(failure, "reason", ""), "%s",
                          json_string(failure, "message", ""));
}

void exit_status_add(cJSON *object, const struct exit_status *status, bool timed_out) {
  bool signalled = status && *status->signal;
  cJSON_AddItemToObject(object, "exitCode",
                        status && !signalled ? cJSON_CreateNumber(status->code)
                                             : cJSON_CreateNull());
  cJSON_AddItemToObject(object, "signal",
                        signalled ? cJSON_CreateString(status->signal) : cJSON_CreateNull());
  cJSON_AddBoolToObject(object, "timedOut", timed_out);
}

struct terminal_size terminal_size_read(const cJSON *size) {
  uint64_t columns = json_uint(size, "columns", 0), rows = json_uint(size, "rows", 0);
  if (columns < 1 || rows < 1 || columns > TERMINAL_MAX_SIDE || rows > TERMINAL_MAX_SIDE)
    return (struct terminal_size){0};
  return (struct terminal_size){(uint16_t)columns, (uint16_t)rows};
}
