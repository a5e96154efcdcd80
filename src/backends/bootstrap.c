#include "backends/bootstrap.h"

#include <string.h>

enum {
  START_TIMEOUT_MS = 180 * 1000, /* it includes the uploads */
  MAX_OUTPUT_BYTES = 1024 * 1024,
  MAX_UPLOADS = 5, /* one for each place that the script tries */
  MAX_QUOTED_BYTES = 200,
};

#define OPEN_SHELL "start /bin/sh on the target"
#define START_RUNNER "start the runner"

/* The shell's messages are lines that begin so. All other lines are a login script's noise. */
#define TAG "chatluna-environment: "

extern const char start_runner_sh[];

/* SHELL waits for the message `started`. SCRIPT hears `missing` or `unsupported`, or else `upload`
 * and `skipped` for each place that the script tries, and at last `ready` or `failed`. */
OP_STATES(bootstrap_state, BOOTSTRAP_NEW, BOOTSTRAP_SHELL, BOOTSTRAP_SCRIPT, BOOTSTRAP_READY);

struct bootstrap {
  struct op op;
  enum bootstrap_state state;
  struct provider *provider;
  const struct bootstrap_options *options;
  struct transport *transport;
  struct transport_reader reader;
  size_t output_bytes;
  unsigned uploads;
  struct buffer line;
  struct buffer last_noise; /* such as "This account is currently not available." */
  struct buffer skipped;    /* each place, with why it cannot hold the runner */
};

static void append_quoted(struct buffer *script, const char *text) {
  buffer_append_string(script, " '");
  for (; *text; text++) {
    if (*text == '\'') buffer_append_string(script, "'\\'");
    buffer_append(script, text, 1);
  }
  buffer_append_string(script, "'");
}

static void send_script(struct bootstrap *self) {
  const struct provider *provider = self->provider;
  struct buffer script = {0};
  buffer_append_string(&script, start_runner_sh);
  for (const struct runner_system *each = runner_systems; each->name; each++) {
    const struct runner_image *image = runner_images_find(provider->runners, each->platform);
    if (!image) continue;
    buffer_printf(&script, "offer '%s' %s %s %zu\n", each->name, image->platform, image->hash,
                  image->bytes.length);
  }
  buffer_append_string(&script, "main");
  append_quoted(&script, json_string(provider->settings, "root", ""));
  buffer_printf(&script, " %s", self->options->folder_name);
  append_quoted(&script, json_string(provider->settings, "runnerDir", ""));
  /* `exit` is on the same line, so that the shell can never take what follows for commands. */
  buffer_printf(&script, " %s; exit\n", self->options->places);
  self->transport->type->write(self->transport, &script);
}

static void upload(struct bootstrap *self, const char *platform) {
  const struct runner_image *image = runner_images_find(self->provider->runners, platform);
  if (!image || self->uploads++ == MAX_UPLOADS) {
    op_fail(&self->op, FAIL_BACKEND, "runner.misbehaved",
            START_RUNNER ": the target asks for an upload that was not offered");
    return;
  }
  struct buffer copy = {0};
  buffer_append(&copy, image->bytes.data, image->bytes.length);
  self->transport->type->write(self->transport, &copy);
}

static void on_ready(struct bootstrap *self) {
  if (self->skipped.length && json_string(self->provider->settings, "runnerDir", NULL)) {
    provider_report_warning(self->provider, self->options->runner_dir_skipped, self->skipped.data);
  }
  self->state = BOOTSTRAP_READY;
}

/* What follows the prefix, or NULL. */
static const char *after(const char *text, const char *prefix) {
  size_t length = strlen(prefix);
  return strncmp(text, prefix, length) == 0 ? text + length : NULL;
}

static void on_message(struct bootstrap *self, const char *message) {
  const struct bootstrap_options *options = self->options;
  const char *system = after(message, "unsupported ");
  const char *programs = after(message, "missing ");
  const char *place = after(message, "skipped ");
  const char *platform = after(message, "upload ");
  if (self->state == BOOTSTRAP_SHELL) {
    if (strcmp(message, "started") != 0) return;
    self->state = BOOTSTRAP_SCRIPT;
    op_set_deadline(&self->op, START_TIMEOUT_MS, FAIL_UNREACHABLE, "runner.silent", START_RUNNER);
  } else if (programs) {
    op_fail(&self->op, FAIL_UNSUPPORTED, "runner.missing-program",
            START_RUNNER ": the target lacks %.*s", MAX_QUOTED_BYTES, programs);
  } else if (system) {
    op_fail(&self->op, FAIL_UNSUPPORTED, options->unsupported_platform,
            START_RUNNER ": there is none for \"%.*s\"", MAX_QUOTED_BYTES, system);
  } else if (place) {
    buffer_printf(&self->skipped, "%s%.*s", self->skipped.length ? "; " : "", MAX_QUOTED_BYTES,
                  place);
  } else if (platform) {
    upload(self, platform);
  } else if (strcmp(message, "ready") == 0) {
    on_ready(self);
  } else {
    op_fail(&self->op, FAIL_UNSUPPORTED, options->no_folder,
            START_RUNNER ": no folder can hold it%s (%s)",
            options->runner_dir_skipped ? ", so set runnerDir" : "", buffer_string(&self->skipped));
  }
  op_wake(&self->op);
}

static void on_line(struct bootstrap *self) {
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
  struct bootstrap *self = container_of(reader, struct bootstrap, reader);
  const char *end = bytes + length;
  while (bytes < end && self->state != BOOTSTRAP_READY && !op_is_finished(&self->op)) {
    const char *newline = memchr(bytes, '\n', (size_t)(end - bytes));
    buffer_append(&self->line, bytes, (size_t)((newline ? newline : end) - bytes));
    bytes = newline ? newline + 1 : end;
    if (newline) on_line(self);
  }
  self->output_bytes += length;
  if (self->state == BOOTSTRAP_READY) {
    /* The rest is the runner's, and waits for the next reader. */
    transport_read(self->transport, NULL);
    transport_deliver(self->transport, bytes, (size_t)(end - bytes));
  } else if (self->output_bytes > MAX_OUTPUT_BYTES) {
    op_fail(&self->op, FAIL_LIMIT, self->options->no_shell,
            OPEN_SHELL ": it printed more than %d bytes", MAX_OUTPUT_BYTES);
  }
}

static void on_end(struct transport_reader *reader, const struct error *cause) {
  struct bootstrap *self = container_of(reader, struct bootstrap, reader);
  if (self->state == BOOTSTRAP_SHELL && strcmp(cause->reason, self->options->program_ended) == 0) {
    op_fail(&self->op, FAIL_UNSUPPORTED, self->options->no_shell, OPEN_SHELL ": %s%s",
            cause->message, buffer_string(&self->last_noise));
  } else {
    op_fail(&self->op, cause->code, cause->reason, START_RUNNER ": %s", cause->message);
  }
}

static enum step bootstrap_step(struct op *op) {
  struct bootstrap *self = container_of(op, struct bootstrap, op);
  if (self->state == BOOTSTRAP_NEW) {
    self->state = BOOTSTRAP_SHELL;
    op_set_deadline(op, self->options->shell_timeout_ms, FAIL_UNREACHABLE, self->options->no_shell,
                    OPEN_SHELL);
    send_script(self);
    transport_read(self->transport, &self->reader);
  }
  return self->state == BOOTSTRAP_READY ? STEP_DONE : STEP_WAIT;
}

static void bootstrap_abort(struct op *op) {
  struct bootstrap *self = container_of(op, struct bootstrap, op);
  transport_read(self->transport, NULL);
  buffer_fini(&self->line);
  buffer_fini(&self->last_noise);
  buffer_fini(&self->skipped);
}

struct op *bootstrap_runner(struct provider *provider, const struct bootstrap_options *options,
                            struct transport *transport) {
  static const struct op_type type = {.name = "bootstrap",
                                      .step = bootstrap_step,
                                      .abort = bootstrap_abort,
                                      OP_STATE(struct bootstrap, state, bootstrap_state)};
  struct bootstrap *self = OP_NEW(provider->driver, &type, struct bootstrap);
  self->provider = provider;
  self->options = options;
  self->transport = transport;
  self->reader = (struct transport_reader){on_data, on_end};
  return &self->op;
}
