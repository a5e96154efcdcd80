/* This host: the runner is a child process. Settings: `runnerPath`, and `environment`, an array of
 * NAME=value that is all that the runner sees of the bot's. */
#include <signal.h>
#include <stdlib.h>

#include "backends/backend.h"
#include "core/memory.h"

enum { READ_BYTES = 64 * 1024, EXIT_GRACE_MS = 3000, BUSY_PAUSE_MS = 50, MAX_BUSY_PAUSES = 40 };
enum { PIPE_IN, PIPE_OUT, PIPE_ERR, PIPE_COUNT };

struct child {
  struct transport transport;
  struct driver *driver;
  uv_process_t process;
  uv_pipe_t pipes[PIPE_COUNT];
  uv_timer_t grace;
  unsigned open_handles, open_outputs;
  struct error exit; /* set once the process is gone */
  bool closing;
  char read_buffer[READ_BYTES];
};

struct pending_write {
  uv_write_t request;
  char *bytes;
};

static void on_handle_closed(uv_handle_t *handle) {
  struct child *child = handle->data;
  if (--child->open_handles > 0) return;
  driver_release(child->driver);
  free(child);
}

static void close_process(struct child *child) {
  uv_close((uv_handle_t *)&child->process, on_handle_closed);
  uv_close((uv_handle_t *)&child->grace, on_handle_closed);
}

/* Waiting for both lets the cause hold the exit status and the runner's last words. */
static void end_if_silent(struct child *child) {
  if (child->exit.code && child->open_outputs == 0) transport_end(&child->transport, &child->exit);
}

static void on_process_exit(uv_process_t *process, int64_t status, int signal_number) {
  struct child *child = process->data;
  error_set(&child->exit, FAIL_UNREACHABLE, "the runner ended with %s %d",
            signal_number ? "signal" : "status", signal_number ? signal_number : (int)status);
  if (child->closing) {
    close_process(child);
  } else {
    end_if_silent(child);
  }
}

static void on_allocate(uv_handle_t *handle, size_t suggested, uv_buf_t *buffer) {
  (void)suggested;
  struct child *child = handle->data;
  *buffer = uv_buf_init(child->read_buffer, sizeof child->read_buffer);
}

static void on_read(uv_stream_t *pipe, ssize_t length, const uv_buf_t *buffer) {
  struct child *child = pipe->data;
  if (length < 0) {
    uv_read_stop(pipe);
    child->open_outputs--;
    end_if_silent(child);
  } else if (pipe == (uv_stream_t *)&child->pipes[PIPE_OUT]) {
    transport_deliver(&child->transport, buffer->base, (size_t)length);
  } else {
    transport_deliver_stderr(&child->transport, buffer->base, (size_t)length);
  }
}

/* A write fails only when the runner is going, and its exit reports that. */
static void on_written(uv_write_t *request, int status) {
  (void)status;
  struct pending_write *pending = container_of(request, struct pending_write, request);
  free(pending->bytes);
  free(pending);
}

static void child_write(struct transport *transport, struct buffer *bytes) {
  struct child *child = container_of(transport, struct child, transport);
  struct pending_write *pending = memory_alloc(sizeof *pending);
  unsigned length = (unsigned)bytes->length;
  pending->bytes = buffer_take(bytes);
  uv_buf_t buffer = uv_buf_init(pending->bytes, length);
  int status =
      uv_write(&pending->request, (uv_stream_t *)&child->pipes[PIPE_IN], &buffer, 1, on_written);
  if (status < 0) on_written(&pending->request, status);
}

static size_t child_backlog(const struct transport *transport) {
  const struct child *child = container_of(transport, const struct child, transport);
  return uv_stream_get_write_queue_size((const uv_stream_t *)&child->pipes[PIPE_IN]);
}

static void on_grace_over(uv_timer_t *timer) {
  struct child *child = timer->data;
  uv_process_kill(&child->process, SIGKILL);
}

/* The process handle stays open until the exit, so that no zombie is left. */
static void child_close(struct transport *transport) {
  struct child *child = container_of(transport, struct child, transport);
  child->closing = true;
  for (int i = 0; i < PIPE_COUNT; i++) uv_close((uv_handle_t *)&child->pipes[i], on_handle_closed);
  if (child->exit.code) {
    close_process(child);
  } else {
    uv_timer_start(&child->grace, on_grace_over, EXIT_GRACE_MS, 0);
  }
}

static struct child *child_new(struct driver *driver) {
  static const struct transport_type type = {child_write, child_backlog, child_close};
  struct child *child = memory_alloc(sizeof *child);
  child->transport.type = &type;
  child->driver = driver;
  for (int i = 0; i < PIPE_COUNT; i++) {
    uv_pipe_init(driver->loop, &child->pipes[i], 0);
    child->pipes[i].data = child;
  }
  uv_timer_init(driver->loop, &child->grace);
  child->grace.data = child->process.data = child;
  child->open_handles = PIPE_COUNT + 2;
  child->open_outputs = 2;
  driver_hold(driver);
  return child;
}

/* The strings stay in `strings`; the caller frees only the array. */
static char **string_array(const cJSON *strings) {
  char **array = memory_alloc(((size_t)cJSON_GetArraySize(strings) + 1) * sizeof *array);
  size_t count = 0;
  const cJSON *item;
  cJSON_ArrayForEach (item, strings) {
    if (cJSON_IsString(item)) array[count++] = cJSON_GetStringValue(item);
  }
  return array;
}

static int child_spawn(struct child *child, const cJSON *settings) {
  uv_stdio_container_t stdio[PIPE_COUNT];
  for (int i = 0; i < PIPE_COUNT; i++) {
    stdio[i].flags = UV_CREATE_PIPE | (i == PIPE_IN ? UV_READABLE_PIPE : UV_WRITABLE_PIPE);
    stdio[i].data.stream = (uv_stream_t *)&child->pipes[i];
  }
  char *arguments[] = {(char *)json_string(settings, "runnerPath", ""), "serve", NULL};
  uv_process_options_t options = {
      .exit_cb = on_process_exit,
      .file = arguments[0],
      .args = arguments,
      .env = string_array(json_member(settings, "environment")),
      /* Away from the bot's terminal and its Ctrl-C: the end of its input is what stops it. */
      .flags = UV_PROCESS_DETACHED | UV_PROCESS_WINDOWS_HIDE,
      .stdio_count = PIPE_COUNT,
      .stdio = stdio,
  };
  int status = uv_spawn(child->driver->loop, &child->process, &options);
  free(options.env);
  if (status < 0) return status;
  uv_read_start((uv_stream_t *)&child->pipes[PIPE_OUT], on_allocate, on_read);
  uv_read_start((uv_stream_t *)&child->pipes[PIPE_ERR], on_allocate, on_read);
  return 0;
}

struct attach {
  struct op op;
  struct provider *provider;
  struct transport **transport;
  unsigned busy_pauses;
};

static enum step attach_step(struct op *op) {
  struct attach *self = container_of(op, struct attach, op);
  const cJSON *settings = self->provider->settings;
  if (self->busy_pauses == 0) provider_report_step(self->provider, "runner", NULL);
  struct child *child = child_new(op->driver);
  int status = child_spawn(child, settings);
  if (status == 0) {
    *self->transport = &child->transport;
    return STEP_DONE;
  }
  error_set_reason(&child->exit, FAIL_UNREACHABLE, "runner.cannot-start", "start %s: %s",
                   json_string(settings, "runnerPath", ""), uv_strerror(status));
  /* A process that the bot forked while it installed the runner has the file open for a moment. */
  bool tries_again = status == UV_ETXTBSY && self->busy_pauses++ < MAX_BUSY_PAUSES;
  if (!tries_again) op_cancel(op, &child->exit);
  transport_close(&child->transport);
  return tries_again ? op_await(op, op_sleep(op->driver, BUSY_PAUSE_MS)) : STEP_DONE;
}

static struct op *local_attach(struct provider *provider, struct sandbox *sandbox,
                               struct transport **transport) {
  (void)sandbox;
  static const struct op_type type = {.name = "local.attach", .step = attach_step};
  struct attach *self = OP_NEW(provider->driver, &type, struct attach);
  self->provider = provider;
  self->transport = transport;
  return &self->op;
}

const struct backend local_backend = {.name = "local", .attach = local_attach};
