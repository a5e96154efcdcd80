#include "runner/jobs/control.h"

#include <stdlib.h>

#include "core/memory.h"
#include "runner/jobs/record.h"
#include "runner/process/message.h"

enum { KEPT_FOR_TYPING = 16 };

struct client {
  struct ipc *ipc; /* NULL once it is dropped */
  struct message request;
  bool awaits_reply;
};

struct job_control {
  const struct job_writer *writer;
  struct ipc_listener *listener;
  unsigned restorations; /* the writer's count when it began to listen */
  size_t count, max_count;
  struct client *clients; /* the oldest first */
  struct waited *waited;  /* one for each client, and then the listener */
};

struct job_control *job_control_new(const struct job_writer *writer) {
  struct ipc_listener *listener = ipc_listen(job_writer_folder(writer));
  if (!listener) return NULL;
  struct job_control *control = memory_alloc(sizeof *control);
  *control =
      (struct job_control){.writer = writer, .listener = listener, .max_count = ipc_max_accepted()};
  control->clients = memory_alloc((control->max_count + 1) * sizeof *control->clients);
  control->waited = memory_alloc((control->max_count + 1) * sizeof *control->waited);
  return control;
}

static void drop(struct client *client) {
  if (client->ipc) ipc_close(client->ipc);
  client->ipc = NULL;
  message_fini(&client->request);
}

void job_control_free(struct job_control *control) {
  if (!control) return;
  ipc_listener_close(control->listener);
  for (size_t i = 0; i < control->count; i++) drop(&control->clients[i]);
  free(control->clients);
  free(control->waited);
  free(control);
}

/* Returns whether the request is done. */
static bool carry_out(const struct job_control *control, struct tree *tree, struct message *request,
                      struct error *error) {
  if (json_member(request->fields, "cursor"))
    return job_writer_saved_bytes(control->writer) > json_uint(request->fields, "cursor", 0);
  if (!json_member(job_writer_info(control->writer), "tty"))
    return !error_set(error, FAIL_INVALID, "use the terminal: the job has none");

  struct terminal_size size = terminal_size_read(json_member(request->fields, "tty"));
  if (size.columns && tree_resize(tree, size, error))
    job_record_set_size(job_writer_folder(control->writer), size);
  struct buffer *input = &request->body;
  if (input->length > 0) buffer_consume(input, tree_type(tree, input->data, input->length));
  return input->length == 0;
}

static void serve(const struct job_control *control, struct tree *tree, struct client *client) {
  struct error error = {0};
  if (!carry_out(control, tree, &client->request, &error)) return;
  message_fini(&client->request);
  client->request = message_new();
  client->awaits_reply = false;

  struct message reply = message_new();
  cJSON_AddNumberToObject(reply.fields, "cursor", (double)job_writer_saved_bytes(control->writer));
  if (error.code) message_set_failure(&reply, &error);
  if (!message_send(client->ipc, &reply)) drop(client);
  message_fini(&reply);
}

/* Out of its turn, a client can only have hung up. */
static void receive(struct client *client, bool may_watch) {
  enum ipc_event event =
      client->awaits_reply ? IPC_CLOSED : message_receive(client->ipc, &client->request);
  client->awaits_reply = event == IPC_DATA;
  if (event == IPC_QUIET) return;
  if (event != IPC_DATA || (!may_watch && json_member(client->request.fields, "cursor")))
    drop(client);
}

/* The socket went with the folder, unless only the record was removed. */
static void follow_restored_folder(struct job_control *control) {
  if (control->restorations == job_writer_restorations(control->writer)) return;
  control->restorations = job_writer_restorations(control->writer);
  struct ipc_listener *listener = ipc_listen(job_writer_folder(control->writer));
  if (!listener) return;
  ipc_listener_close(control->listener);
  control->listener = listener;
}

void job_control_wait(struct job_control *control, struct tree *tree, uint64_t timeout_ms) {
  follow_restored_folder(control);
  size_t count = 0;
  for (size_t i = 0; i < control->count; i++) {
    struct client *client = &control->clients[i];
    if (client->ipc && client->awaits_reply) serve(control, tree, client);
    if (!client->ipc) continue;
    control->waited[count].handle = ipc_handle(client->ipc);
    control->clients[count++] = *client;
  }
  control->count = count;
  bool has_room = count < control->max_count;
  control->waited[count] = (struct waited){.handle = ipc_listener_handle(control->listener)};

  tree_wait(tree, NULL, control->waited, count + has_room, timeout_ms);

  for (size_t i = 0; i < count; i++)
    if (control->waited[i].is_ready)
      receive(&control->clients[i], i + KEPT_FOR_TYPING < control->max_count);
  struct ipc *accepted = control->waited[count].is_ready ? ipc_accept(control->listener) : NULL;
  if (accepted)
    control->clients[control->count++] = (struct client){.ipc = accepted, .request = message_new()};
}
