#include "backends/ssh/launch.h"

#include <string.h>

#include "backends/ssh/channel.h"
#include "backends/ssh/platform.h"

enum {
  SHELL_TIMEOUT_MS = 30000,
  START_TIMEOUT_MS = 120000, /* it includes the uploads */
  MAX_OUTPUT_BYTES = 1024 * 1024,
  MAX_UPLOADS = 5, /* one for each folder that the script tries */
  MAX_QUOTED_BYTES = 200,
};

#define OPEN_SHELL "start /bin/sh on the server"
#define START_RUNNER "start the runner"

/* The shell's messages are lines that begin so. All other lines are a login script's noise. */
#define TAG "chatluna-environment: "
#define PROBE "printf '\\n" TAG "platform %s\\n' \"$(uname -sm)\"\n"

/* PROBE waits for the message `platform`. START hears `upload` and `skipped` for each folder that
 * the script tries, and at last `ready` or `failed`. */
OP_STATES(launch_state, LAUNCH_NEW, LAUNCH_OPEN, LAUNCH_PROBE, LAUNCH_START, LAUNCH_READY);

struct launch {
  struct op op;
  enum launch_state state;
  struct provider *provider;
  struct ssh_session **session;
  LIBSSH2_CHANNEL *channel;
  struct transport **transport;
  struct transport_reader reader;
  const struct runner_image *image;
  size_t output_bytes;
  unsigned uploads;
  struct buffer line;
  struct buffer last_noise; /* such as "This account is currently not available." */
  struct buffer skipped;    /* each folder, with why it cannot hold the runner */
};

static void send_buffer(struct launch *self, struct buffer *bytes) {
  (*self->transport)->type->write(*self->transport, bytes);
}

static void send_bytes(struct launch *self, const char *bytes, size_t length) {
  struct buffer copy = {0};
  buffer_append(&copy, bytes, length);
  send_buffer(self, &copy);
}

static void append_argument(struct buffer *script, const char *text) {
  buffer_append_string(script, " '");
  for (; *text; text++) {
    if (*text == '\'') buffer_append_string(script, "'\\'");
    buffer_append(script, text, 1);
  }
  buffer_append_string(script, "'");
}

static void on_platform(struct launch *self, const char *uname) {
  self->image = ssh_runner_for(self->provider->runners, uname);
  if (!self->image) {
    op_fail(&self->op, FAIL_UNSUPPORTED, "ssh.unsupported-platform",
            START_RUNNER ": there is none for \"%.*s\"", MAX_QUOTED_BYTES, uname);
    return;
  }
  const cJSON *settings = self->provider->settings;
  struct buffer script = {0};
  buffer_printf(&script, "%s\nmain %s %zu", json_string(settings, "startScript", ""),
                self->image->hash, self->image->bytes.length);
  append_argument(&script, json_string(settings, "root", ""));
  append_argument(&script, json_string(settings, "runnerDir", ""));
  /* On the same line, so that the shell can never take what follows for commands. */
  buffer_append_string(&script, "; exit\n");
  send_buffer(self, &script);
  self->state = LAUNCH_START;
  op_set_deadline(&self->op, START_TIMEOUT_MS, FAIL_UNREACHABLE, "ssh.connection-lost",
                  START_RUNNER);
}

static void on_ready(struct launch *self) {
  if (self->skipped.length && json_string(self->provider->settings, "runnerDir", NULL)) {
    provider_report_warning(self->provider, "ssh.runner-dir-skipped", self->skipped.data);
  }
  self->state = LAUNCH_READY;
  op_wake(&self->op);
}

/* What follows the prefix, or NULL. */
static const char *after(const char *text, const char *prefix) {
  size_t length = strlen(prefix);
  return strncmp(text, prefix, length) == 0 ? text + length : NULL;
}

static void on_message(struct launch *self, const char *message) {
  const char *uname = after(message, "platform ");
  const char *folder = after(message, "skipped ");
  if (self->state == LAUNCH_PROBE) {
    if (uname) on_platform(self, uname);
  } else if (folder) {
    buffer_printf(&self->skipped, "%s%.*s", self->skipped.length ? "; " : "", MAX_QUOTED_BYTES,
                  folder);
  } else if (strcmp(message, "upload") == 0 && self->uploads++ < MAX_UPLOADS) {
    send_bytes(self, self->image->bytes.data, self->image->bytes.length);
  } else if (strcmp(message, "ready") == 0) {
    on_ready(self);
  } else {
    op_fail(&self->op, FAIL_UNSUPPORTED, "ssh.no-runner-folder",
            START_RUNNER ": no folder can hold it, so set runnerDir (%s)",
            buffer_string(&self->skipped));
  }
}

static void on_line(struct launch *self) {
  const char *line = buffer_string(&self->line);
  const char *message = after(line, TAG);
  if (message) {
    on_message(self, message);
  } else if (*line) {
    buffer_truncate(&self->last_noise, 0);
    buffer_printf(&self->last_noise, " after printing \"%.*s\"", MAX_QUOTED_BYTES, line);
  }
  buffer_truncate(&self->line, 0);
}

static void on_data(struct transport_reader *reader, const char *bytes, size_t length) {
  struct launch *self = container_of(reader, struct launch, reader);
  const char *end = bytes + length;
  while (bytes < end && self->state != LAUNCH_READY && !op_is_finished(&self->op)) {
    const char *newline = memchr(bytes, '\n', (size_t)(end - bytes));
    buffer_append(&self->line, bytes, (size_t)((newline ? newline : end) - bytes));
    bytes = newline ? newline + 1 : end;
    if (newline) on_line(self);
  }
  self->output_bytes += length;
  if (self->state == LAUNCH_READY) {
    /* The rest is the runner's, and waits for the next reader. */
    transport_read(*self->transport, NULL);
    transport_deliver(*self->transport, bytes, (size_t)(end - bytes));
  } else if (self->output_bytes > MAX_OUTPUT_BYTES) {
    op_fail(&self->op, FAIL_LIMIT, "ssh.no-shell", OPEN_SHELL ": it printed more than %d bytes",
            MAX_OUTPUT_BYTES);
  }
}

static void on_end(struct transport_reader *reader, const struct error *cause) {
  struct launch *self = container_of(reader, struct launch, reader);
  if (self->state == LAUNCH_PROBE && strcmp(cause->reason, SSH_PROGRAM_ENDED) == 0) {
    op_fail(&self->op, FAIL_UNSUPPORTED, "ssh.no-shell", OPEN_SHELL ": %s%s", cause->message,
            buffer_string(&self->last_noise));
  } else {
    op_fail(&self->op, cause->code, cause->reason, START_RUNNER ": %s", cause->message);
  }
}

static enum step open_shell(struct launch *self) {
  self->state = LAUNCH_OPEN;
  provider_report_step(self->provider, "runner", NULL);
  op_set_deadline(&self->op, SHELL_TIMEOUT_MS, FAIL_UNREACHABLE, "ssh.no-shell", OPEN_SHELL);
  return op_await(&self->op, ssh_session_call(*self->session, ssh_channel_open, &self->channel,
                                              "ssh.connection-lost", OPEN_SHELL));
}

static enum step probe(struct launch *self) {
  struct ssh_session *session = *self->session;
  if (session->status) {
    return op_fail(&self->op, FAIL_UNSUPPORTED, "ssh.no-shell", OPEN_SHELL ": %s",
                   ssh_session_failure(session));
  }
  *self->transport = ssh_channel_transport(session, self->channel);
  *self->session = NULL;
  self->state = LAUNCH_PROBE;
  transport_read(*self->transport, &self->reader);
  send_bytes(self, PROBE, strlen(PROBE));
  return STEP_WAIT;
}

static enum step launch_step(struct op *op) {
  struct launch *self = container_of(op, struct launch, op);
  if (self->state == LAUNCH_NEW) return open_shell(self);
  if (self->state == LAUNCH_OPEN) return probe(self);
  return self->state == LAUNCH_READY ? STEP_DONE : STEP_WAIT;
}

static void launch_abort(struct op *op) {
  struct launch *self = container_of(op, struct launch, op);
  if (self->state == LAUNCH_PROBE || self->state == LAUNCH_START)
    transport_read(*self->transport, NULL);
}

static void launch_release(struct op *op) {
  struct launch *self = container_of(op, struct launch, op);
  buffer_fini(&self->line);
  buffer_fini(&self->last_noise);
  buffer_fini(&self->skipped);
}

struct op *ssh_launch(struct provider *provider, struct ssh_session **session,
                      struct transport **transport) {
  static const struct op_type type = {.name = "ssh.launch",
                                      .step = launch_step,
                                      .abort = launch_abort,
                                      .release = launch_release,
                                      OP_STATE(struct launch, state, launch_state)};
  struct launch *self = OP_NEW(provider->driver, &type, struct launch);
  self->provider = provider;
  self->session = session;
  self->transport = transport;
  self->reader = (struct transport_reader){on_data, on_end};
  return &self->op;
}
