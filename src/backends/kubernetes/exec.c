#include "backends/kubernetes/exec.h"

#include <openssl/rand.h>
#include <stdlib.h>
#include <string.h>

#include "backends/kubernetes/api.h"
#include "backends/kubernetes/loader.h"
#include "core/memory.h"
#include "net/connection.h"

/* One is offered at a time, because a server that is offered both takes v5. It passes v4 through,
 * but translates v5, which is slower, and adds only a way to close the input. */
static const char *const PROTOCOLS[] = {"v4.channel.k8s.io", "v5.channel.k8s.io"};

enum { MAX_BUSY_RETRIES = 5, BUSY_DELAY_MS = 1000, MAX_QUOTED_BYTES = 400 };

/* The state names the child that has just ended. */
OP_STATES(exec_state, EXEC_NEW, EXEC_AUTHORIZE, EXEC_CONNECT, EXEC_UPGRADE);

struct exec {
  struct op op;
  enum exec_state state;
  struct provider *provider;
  char *what, *path;
  struct transport **result;
  struct transport *connection, *transport; /* each until it is handed over */
  struct api_reply refusal;
  size_t protocol;
  unsigned busy_retries;
  bool was_refused; /* the token */
};

static enum step enter(struct exec *self, enum exec_state state, struct op *child) {
  self->state = state;
  return op_await(&self->op, child);
}

static enum step dial(struct exec *self) {
  const struct api *api = api_of(self->provider);
  return enter(self, EXEC_CONNECT,
               connection_open(api->client, api->url, self->what, &self->connection));
}

/* Written by hand, because curl cannot give up a connection after a reply. */
static enum step upgrade(struct exec *self) {
  struct websocket_offer offer = {.protocol = PROTOCOLS[self->protocol]};
  if (RAND_bytes(offer.nonce, sizeof offer.nonce) != 1)
    return op_fail(&self->op, FAIL_IO, "", "%s: there are no random numbers", self->what);
  struct buffer request = {0};
  api_append_head(self->provider, &request, self->path);
  buffer_append_string(&request, "User-Agent: chatluna-environment\r\n");
  api_reply_fini(&self->refusal);
  struct op *child = kubernetes_stream_open(self->op.driver, self->connection, &request, &offer,
                                            &self->refusal.http, &self->transport);
  self->connection = NULL;
  self->state = EXEC_UPGRADE;
  return op_try(&self->op, child);
}

/* The API server refuses with a Status, but passes on the plain text of a kubelet or a runtime. */
static enum step explain(struct exec *self) {
  struct api_reply *refusal = &self->refusal;
  refusal->what = self->what;
  api_reply_parse(refusal);
  int status = api_reply_status(refusal);
  const char *text = json_string(refusal->json, "message", buffer_string(&refusal->http.body));
  if (api_reply_says_missing(refusal, API_PODS) || exec_says_not_running(text)) {
    return op_fail(&self->op, FAIL_UNREACHABLE, EXEC_NOT_RUNNING, "%s: %.*s", self->what,
                   (int)size_min(strcspn(text, "\r\n"), MAX_QUOTED_BYTES), text);
  }
  bool is_about_us = status == API_UNAUTHORIZED || status == API_TOO_MANY_REQUESTS ||
                     (status == API_FORBIDDEN && refusal->json);
  if (is_about_us) return api_fail(&self->op, refusal);
  bool is_from_cluster =
      status >= API_SERVER_ERROR && (refusal->json || status == API_SERVER_ERROR);
  return op_fail(&self->op, FAIL_BACKEND, is_from_cluster ? EXEC_FAILED : "kubernetes.no-stream",
                 "%s: %.*s (HTTP %d)", self->what,
                 (int)size_min(strcspn(text, "\r\n"), MAX_QUOTED_BYTES),
                 *text ? text : "the upgrade was refused", status);
}

static enum step after_upgrade(struct exec *self) {
  const struct error *error = &self->op.child_error;
  if (error->code)
    return op_fail(&self->op, error->code, error->reason, "%s: %s", self->what, error->message);
  if (self->transport) {
    *self->result = self->transport;
    self->transport = NULL;
    return STEP_DONE;
  }
  int status = api_reply_status(&self->refusal);
  if (status == API_UNAUTHORIZED && !self->was_refused) {
    self->was_refused = true;
    return enter(self, EXEC_AUTHORIZE, api_authorize(self->provider, true));
  }
  if (status == API_TOO_MANY_REQUESTS && self->busy_retries++ < MAX_BUSY_RETRIES)
    return enter(self, EXEC_AUTHORIZE, op_sleep(self->op.driver, BUSY_DELAY_MS));
  bool is_unknown_protocol = status == API_FORBIDDEN && self->refusal.http.body.length == 0;
  if (is_unknown_protocol && ++self->protocol < COUNT_OF(PROTOCOLS)) return dial(self);
  return explain(self);
}

static enum step exec_step(struct op *op) {
  struct exec *self = container_of(op, struct exec, op);
  switch (self->state) {
  case EXEC_NEW:
    op_set_deadline(op, API_TIMEOUT_MS, FAIL_UNREACHABLE, "net.timeout", self->what);
    return enter(self, EXEC_AUTHORIZE, api_authorize(self->provider, false));
  case EXEC_AUTHORIZE: return dial(self);
  case EXEC_CONNECT: return upgrade(self);
  case EXEC_UPGRADE: return after_upgrade(self);
  }
  return STEP_DONE;
}

/* Here and not in `abort`, since a child may set its result after this op was cancelled. */
static void exec_release(struct op *op) {
  struct exec *self = container_of(op, struct exec, op);
  transport_close(self->connection);
  transport_close(self->transport);
  api_reply_fini(&self->refusal);
  free(self->what);
  free(self->path);
}

static char *exec_path(struct provider *provider, const char *pod, const char *const *argv) {
  struct buffer path = {0};
  buffer_append_string(&path, "/api/v1/namespaces/");
  url_append_escaped(&path, api_of(provider)->namespace_name);
  buffer_append_string(&path, "/" API_PODS "/");
  url_append_escaped(&path, pod);
  buffer_append_string(&path, "/exec?container=" LOADER_CONTAINER "&stdin=1&stdout=1&stderr=1");
  for (; *argv; argv++) {
    buffer_append_string(&path, "&command=");
    url_append_escaped(&path, *argv);
  }
  return buffer_take(&path);
}

/* Takes the path. */
static struct op *exec_new(struct provider *provider, const char *what, char *path,
                           struct transport **transport) {
  static const struct op_type type = {.name = "kubernetes.exec",
                                      .step = exec_step,
                                      .release = exec_release,
                                      OP_STATE(struct exec, state, exec_state)};
  struct exec *self = OP_NEW(provider->driver, &type, struct exec);
  self->provider = provider;
  self->what = string_copy(what);
  self->path = path;
  self->result = transport;
  return &self->op;
}

struct op *kubernetes_exec(struct provider *provider, const char *what, const char *pod,
                           const char *const *argv, struct transport **transport) {
  return exec_new(provider, what, exec_path(provider, pod, argv), transport);
}

struct run {
  struct op op;
  struct provider *provider;
  char *what, *path;
  struct exec_result *result;
  struct transport *transport;
  struct transport_reader reader;
  size_t output_length;
  bool is_reading, has_exited;
};

static void on_output(struct transport_reader *reader, const char *bytes, size_t length) {
  struct run *self = container_of(reader, struct run, reader);
  size_t kept = size_min(length, EXEC_MAX_OUTPUT_BYTES - self->output_length);
  memcpy(self->result->output + self->output_length, bytes, kept);
  self->output_length += kept;
}

static void on_run_end(struct transport_reader *reader, const struct error *cause) {
  struct run *self = container_of(reader, struct run, reader);
  if (strcmp(cause->reason, EXEC_ENDED) != 0) {
    op_fail(&self->op, cause->code, cause->reason, "%s: %s", self->what, cause->message);
    return;
  }
  self->result->exit_code = kubernetes_stream_exit_code(self->transport);
  self->has_exited = true;
  op_wake(&self->op);
}

static enum step run_step(struct op *op) {
  struct run *self = container_of(op, struct run, op);
  if (!self->transport) {
    memset(self->result, 0, sizeof *self->result);
    return op_await(
        op, exec_new(self->provider, self->what, string_copy(self->path), &self->transport));
  }
  if (!self->is_reading) {
    self->is_reading = true;
    transport_read(self->transport, &self->reader);
  }
  return self->has_exited ? STEP_DONE : STEP_WAIT;
}

static void run_release(struct op *op) {
  struct run *self = container_of(op, struct run, op);
  transport_close(self->transport);
  free(self->what);
  free(self->path);
}

struct op *kubernetes_run(struct provider *provider, const char *what, const char *pod,
                          const char *const *argv, struct exec_result *result) {
  static const struct op_type type = {
      .name = "kubernetes.run", .step = run_step, .release = run_release};
  struct run *self = OP_NEW(provider->driver, &type, struct run);
  self->provider = provider;
  self->what = string_copy(what);
  self->path = exec_path(provider, pod, argv);
  self->result = result;
  self->reader = (struct transport_reader){on_output, on_run_end};
  return &self->op;
}
