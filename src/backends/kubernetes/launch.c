#include "backends/kubernetes/launch.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "backends/kubernetes/exec.h"
#include "backends/kubernetes/loader.h"
#include "core/memory.h"
#include "wire/frame.h"

#define WHAT "start the runner"

/* The pod may be of older settings, so the loader chooses among all of these. */
static const char *const PLATFORMS[] = {"linux-x64", "linux-arm64", "linux-arm"};
/* The runner's state lies beside it, so only in the first does that outlast the pod. */
static const char *const PLACES[] = {LOADER_STATE_FOLDER, LOADER_FOLDER};

enum {
  FIRST_WORD_TIMEOUT_MS = 60 * 1000,
  UPLOAD_TIMEOUT_MS = 180 * 1000,
  MAX_LINE_BYTES = 200,
  MAX_ARGUMENTS = 3 * COUNT_OF(PLATFORMS) + COUNT_OF(PLACES) + 7,
};

/* Why the loader skips a place. */
static const struct obstacle {
  const char *word, *text, *reason;
  enum error_code code;
} OBSTACLES[] = {
    {.word = "full", .text = "is full", .reason = LAUNCH_NO_ROOM, .code = FAIL_LIMIT},
    {.word = "unwritable", .text = "is not writable", .reason = LAUNCH_NO_ROOM, .code = FAIL_IO},
    {.word = "noexec",
     .text = "does not allow execution",
     .reason = "kubernetes.noexec",
     .code = FAIL_UNSUPPORTED},
    {.word = "unrunnable",
     .text = "holds it, but it does not run",
     .reason = LAUNCH_RUNNER_FAILED,
     .code = FAIL_BACKEND},
};

OP_STATES(launch_state, LAUNCH_NEW, LAUNCH_EXEC, LAUNCH_LOADER, LAUNCH_GREETED);

struct launch {
  struct op op;
  enum launch_state state;
  struct provider *provider;
  char *pod;
  struct transport **result;
  struct transport *transport; /* until it is handed over */
  struct transport_reader reader;
  struct buffer line;
  size_t place; /* that the loader is trying */
  bool has_uploaded;
  struct buffer skipped; /* each place, with its obstacle */
};

static enum step start_loader(struct launch *self) {
  const char *argv[MAX_ARGUMENTS] = {LOADER_PATH, "start"};
  char sizes[COUNT_OF(PLATFORMS)][sizeof "18446744073709551615"];
  size_t count = 2;
  for (size_t i = 0; i < COUNT_OF(PLATFORMS); i++) {
    const struct runner_image *image = runner_images_find(self->provider->runners, PLATFORMS[i]);
    if (!image) continue;
    (void)snprintf(sizes[i], sizeof sizes[i], "%zu", image->bytes.length);
    argv[count++] = image->platform;
    argv[count++] = image->hash;
    argv[count++] = sizes[i];
  }
  argv[count++] = "--";
  for (size_t i = 0; i < COUNT_OF(PLACES); i++) argv[count++] = PLACES[i];
  argv[count++] = "--";
  argv[count++] = "serve";
  argv[count] = "no-new-privileges";
  self->state = LAUNCH_EXEC;
  return op_await(&self->op,
                  kubernetes_exec(self->provider, WHAT, self->pod, argv, &self->transport));
}

static void reject(struct launch *self) {
  op_fail(&self->op, FAIL_BACKEND, "runner.misbehaved", WHAT ": the pod printed \"%s\"",
          buffer_string(&self->line));
}

static void on_upload(struct launch *self, const char *platform) {
  const struct runner_image *image = runner_images_find(self->provider->runners, platform);
  if (!image || self->has_uploaded) {
    reject(self);
    return;
  }
  self->has_uploaded = true;
  op_set_deadline(&self->op, UPLOAD_TIMEOUT_MS, FAIL_UNREACHABLE, "runner.silent", WHAT);
  struct buffer copy = {0};
  buffer_append(&copy, image->bytes.data, image->bytes.length);
  self->transport->type->write(self->transport, &copy);
}

static void on_skipped(struct launch *self, const char *word) {
  const struct obstacle *obstacle = OBSTACLES, *end = OBSTACLES + COUNT_OF(OBSTACLES);
  while (obstacle < end && strcmp(obstacle->word, word) != 0) obstacle++;
  if (obstacle == end) {
    reject(self);
    return;
  }
  buffer_printf(&self->skipped, "%s%s %s", self->place ? "; " : "", PLACES[self->place],
                obstacle->text);
  self->has_uploaded = false;
  if (++self->place == COUNT_OF(PLACES))
    op_fail(&self->op, obstacle->code, obstacle->reason, WHAT ": %s", self->skipped.data);
}

/* What follows the prefix, or NULL. */
static const char *after(const char *text, const char *prefix) {
  size_t length = strlen(prefix);
  return strncmp(text, prefix, length) == 0 ? text + length : NULL;
}

static void on_line(struct launch *self) {
  struct buffer *line = &self->line;
  if (line->length == strlen(WIRE_MARKER) && strcmp(line->data, WIRE_MARKER) == 0) {
    self->state = LAUNCH_GREETED;
    return;
  }
  buffer_truncate(line, line->length - 1);
  const char *platform = after(line->data, "loader: upload ");
  const char *word = after(line->data, "loader: skipped ");
  const char *unsupported = after(line->data, "loader: unsupported ");
  if (platform) {
    on_upload(self, platform);
  } else if (word) {
    on_skipped(self, word);
  } else if (unsupported) {
    op_fail(&self->op, FAIL_UNSUPPORTED, "kubernetes.no-runner",
            WHAT ": this package has none for %s", unsupported);
  } else if (strcmp(line->data, "loader: incomplete") == 0) {
    op_fail(&self->op, FAIL_UNREACHABLE, EXEC_FAILED, WHAT ": it did not arrive whole");
  } else {
    reject(self);
  }
  buffer_truncate(line, 0);
}

static void on_data(struct transport_reader *reader, const char *bytes, size_t length) {
  struct launch *self = container_of(reader, struct launch, reader);
  size_t used = 0;
  while (used < length && self->state == LAUNCH_LOADER && !op_is_finished(&self->op)) {
    buffer_append(&self->line, bytes + used, 1);
    if (bytes[used++] == '\n') on_line(self);
    if (self->line.length == MAX_LINE_BYTES) reject(self);
  }
  if (self->state != LAUNCH_GREETED) return;
  /* The link looks for the marker too. */
  transport_read(self->transport, NULL);
  transport_deliver(self->transport, self->line.data, self->line.length);
  transport_deliver(self->transport, bytes + used, length - used);
  op_wake(&self->op);
}

static void on_end(struct transport_reader *reader, const struct error *cause) {
  struct launch *self = container_of(reader, struct launch, reader);
  /* A runtime cannot start a program where memory or the process table is full. */
  bool is_pods_fault = strcmp(cause->reason, EXEC_ENDED) == 0 ||
                       (strcmp(cause->reason, EXEC_FAILED) == 0 && strstr(cause->message, "OCI "));
  op_fail(&self->op, cause->code, is_pods_fault ? LAUNCH_RUNNER_FAILED : cause->reason, WHAT ": %s",
          cause->message);
}

static enum step launch_step(struct op *op) {
  struct launch *self = container_of(op, struct launch, op);
  if (self->state == LAUNCH_NEW) return start_loader(self);
  if (self->state == LAUNCH_EXEC) {
    self->state = LAUNCH_LOADER;
    op_set_deadline(op, FIRST_WORD_TIMEOUT_MS, FAIL_UNREACHABLE, "runner.silent", WHAT);
    transport_read(self->transport, &self->reader);
  }
  if (self->state != LAUNCH_GREETED) return STEP_WAIT;
  if (self->skipped.length)
    provider_report_warning(self->provider, "kubernetes.state-not-kept", self->skipped.data);
  *self->result = self->transport;
  self->transport = NULL;
  return STEP_DONE;
}

static void launch_release(struct op *op) {
  struct launch *self = container_of(op, struct launch, op);
  transport_close(self->transport);
  buffer_fini(&self->line);
  buffer_fini(&self->skipped);
  free(self->pod);
}

struct op *kubernetes_launch(struct provider *provider, const char *pod,
                             struct transport **transport) {
  static const struct op_type type = {.name = "kubernetes.launch",
                                      .step = launch_step,
                                      .release = launch_release,
                                      OP_STATE(struct launch, state, launch_state)};
  struct launch *self = OP_NEW(provider->driver, &type, struct launch);
  self->provider = provider;
  self->pod = string_copy(pod);
  self->result = transport;
  self->reader = (struct transport_reader){on_data, on_end};
  return &self->op;
}
