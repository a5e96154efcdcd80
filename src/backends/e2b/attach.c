/* Starting the runner through js/service/kinds/e2b/start-runner.sh, whose first line says whether
 * it runs or must be uploaded:
 *
 *   NEW -> START -> UPLOAD -> START
 */
#include <stdlib.h>
#include <string.h>

#include "backends/e2b/ops.h"
#include "backends/e2b/process.h"
#include "backends/e2b/service.h"
#include "core/memory.h"
#include "net/url.h"

enum { START_TIMEOUT_MS = 90 * 1000, UPLOAD_TIMEOUT_MS = 180 * 1000, MAX_LINE_BYTES = 4096 };

OP_STATES(attach_state, ATTACH_NEW, ATTACH_START, ATTACH_UPLOAD);

struct attachment {
  struct op op;
  struct provider *provider;
  const struct sandbox *sandbox;
  struct transport **result;
  enum attach_state state;
  bool has_uploaded;

  struct transport *transport;
  struct transport_reader reader;
  struct buffer line;
  bool has_line;
  struct e2b_reply reply;
};

static void on_data(struct transport_reader *reader, const char *bytes, size_t length) {
  struct attachment *self = container_of(reader, struct attachment, reader);
  const char *end = memchr(bytes, '\n', length);
  size_t taken = end ? (size_t)(end - bytes) : length;
  if (taken > MAX_LINE_BYTES - self->line.length) {
    op_fail(&self->op, FAIL_BACKEND, "runner.misbehaved", "start the runner: unexpected output");
    return;
  }
  buffer_append(&self->line, bytes, taken);
  if (!end) return;
  self->has_line = true;
  transport_read(self->transport, NULL);
  transport_deliver(self->transport, end + 1, length - taken - 1); /* kept for the link */
  op_wake(&self->op);
}

static void on_end(struct transport_reader *reader, const struct error *cause) {
  op_cancel(&container_of(reader, struct attachment, reader)->op, cause);
}

static cJSON *script_arguments(const struct provider *provider) {
  cJSON *arguments = cJSON_CreateArray();
  json_append_string(arguments, "-c");
  json_append_string(arguments, json_string(provider->settings, "script", ""));
  json_append_string(arguments, "start-runner");
  json_append_string(arguments, json_string(provider->settings, "root", ""));
  for (const struct runner_image *image = provider->runners->first; image; image = image->next) {
    char *offer = string_format("%s:%s:%zu", image->platform, image->hash, image->bytes.length);
    json_append_string(arguments, offer);
    free(offer);
  }
  return arguments;
}

static enum step start(struct attachment *self) {
  provider_report_step(self->provider, "runner", NULL);
  self->state = ATTACH_START;
  self->has_line = false;
  buffer_fini(&self->line);
  self->transport =
      process_start(self->provider, self->sandbox->access, script_arguments(self->provider));
  transport_read(self->transport, &self->reader);
  op_set_deadline(&self->op, START_TIMEOUT_MS, FAIL_UNREACHABLE, "runner.silent",
                  "start the runner");
  return STEP_WAIT;
}

/* A form is what every version of envd takes. No file holds its own hash, so that is the boundary.
 */
static struct op *call_upload(struct attachment *self, const struct runner_image *image,
                              const char *destination) {
  const cJSON *access = self->sandbox->access;
  struct buffer path = {0};
  buffer_append_string(&path, "/files?path=");
  url_append_escaped(&path, destination);
  if (json_bool(access, "namesUser", false)) buffer_append_string(&path, "&username=user");

  struct buffer form = {0};
  buffer_printf(
      &form, "--%s\r\nContent-Disposition: form-data; name=\"file\"; filename=\"runner\"\r\n\r\n",
      image->hash);
  buffer_append(&form, image->bytes.data, image->bytes.length);
  buffer_printf(&form, "\r\n--%s--\r\n", image->hash);
  char *content_type = string_format("multipart/form-data; boundary=%s", image->hash);

  struct e2b_request request = {
      .what = "upload the runner",
      .method = "POST",
      .content_type = content_type,
      .body = form.data,
      .body_length = form.length,
      .timeout_ms = UPLOAD_TIMEOUT_MS,
      .repeatable = true,
  };
  struct op *call = envd_call(self->provider, access, &self->reply, request, path.data);
  free(content_type);
  buffer_fini(&form);
  buffer_fini(&path);
  return call;
}

/* The line is "<platform> <path>". */
static enum step upload(struct attachment *self) {
  const char *line = buffer_string(&self->line);
  const char *space = strchr(line, ' ');
  if (!space || self->has_uploaded) {
    return op_fail(&self->op, FAIL_BACKEND, "e2b.runner-failed",
                   "start the runner: it does not run in this sandbox");
  }
  char *platform = string_copy_n(line, (size_t)(space - line));
  const struct runner_image *image = runner_images_find(self->provider->runners, platform);
  free(platform);
  if (!image) {
    return op_fail(&self->op, FAIL_UNSUPPORTED, "e2b.runner-failed",
                   "start the runner: this package has none for %.*s", (int)(space - line), line);
  }
  provider_report_step(self->provider, "upload", NULL);
  transport_close(self->transport);
  self->transport = NULL;
  self->state = ATTACH_UPLOAD;
  self->has_uploaded = true;
  op_set_deadline(&self->op, 0, FAIL_NONE, "", "");
  return op_await(&self->op, call_upload(self, image, space + 1));
}

static enum step attachment_step(struct op *op) {
  struct attachment *self = container_of(op, struct attachment, op);
  switch (self->state) {
  case ATTACH_NEW: return start(self);
  case ATTACH_UPLOAD:
    if (reply_is_success(&self->reply)) return start(self);
    return service_fail(op, self->provider, &self->reply);
  case ATTACH_START: break;
  }
  if (!self->has_line) return STEP_WAIT;
  if (strcmp(buffer_string(&self->line), "ready") != 0) return upload(self);
  *self->result = self->transport;
  self->transport = NULL;
  return STEP_DONE;
}

static void attachment_release(struct op *op) {
  struct attachment *self = container_of(op, struct attachment, op);
  transport_close(self->transport);
  buffer_fini(&self->line);
  reply_fini(&self->reply);
}

struct op *e2b_attach(struct provider *provider, struct sandbox *sandbox,
                      struct transport **transport) {
  static const struct op_type type = {.name = "e2b.attach",
                                      .step = attachment_step,
                                      .release = attachment_release,
                                      OP_STATE(struct attachment, state, attach_state)};
  struct attachment *self = OP_NEW(provider->driver, &type, struct attachment);
  self->provider = provider;
  self->sandbox = sandbox;
  self->result = transport;
  self->reader = (struct transport_reader){on_data, on_end};
  return &self->op;
}
