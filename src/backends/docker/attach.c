/* Starts `runner serve` in one exec. */
#include <string.h>

#include "backends/docker/container_spec.h"
#include "backends/docker/docker.h"
#include "backends/docker/engine.h"
#include "backends/docker/exec_stream.h"
#include "net/connection.h"
#include "net/http.h"

/* The container may have ended just after it was seen running, and resuming again cures that. If
 * the runner still cannot start, its memory or process table is full, and only a restart helps. */
enum { FAILURES_BEFORE_RESTART = 2, MAX_FAILURES = 3 };

static const char WHAT[] = "start the runner";

/* The state names the child that has just ended. */
OP_STATES(attach_state, ATTACH_NEW, ATTACH_EXEC, ATTACH_CONNECT, ATTACH_GREETING, ATTACH_SETTLE);

struct attach {
  struct op op;
  enum attach_state state;
  struct provider *provider;
  struct sandbox *sandbox;
  struct transport **result;
  struct engine_reply reply;
  struct transport *connection, *transport; /* each until it is handed over */
  struct error first_failure;
  unsigned failures;
};

static enum step enter(struct attach *self, enum attach_state state, struct op *child) {
  self->state = state;
  return op_await(&self->op, child);
}

static enum step create_exec(struct attach *self) {
  static const char *const COMMAND[] = {DOCKER_RUNNER_PATH, "serve", "no-new-privileges"};
  cJSON *exec = cJSON_CreateObject();
  cJSON_AddItemToObject(exec, "Cmd", cJSON_CreateStringArray(COMMAND, (int)COUNT_OF(COMMAND)));
  cJSON_AddTrueToObject(exec, "AttachStdin");
  cJSON_AddTrueToObject(exec, "AttachStdout");
  cJSON_AddTrueToObject(exec, "AttachStderr");
  struct engine_request request = {.what = WHAT, .method = "POST", .json = exec};
  op_set_deadline(&self->op, ENGINE_TIMEOUT_MS, FAIL_UNREACHABLE, "net.timeout", WHAT);
  return enter(
      self, ATTACH_EXEC,
      engine_send_container(self->provider, &self->reply, request, self->sandbox->id, "/exec"));
}

/* Written by hand, because curl cannot give up a connection after a reply. */
static enum step start_exec(struct attach *self) {
  static const char BODY[] = "{\"Detach\":false,\"Tty\":false}";
  const struct engine *engine = engine_of(self->provider);
  const char *authority = strstr(engine->url, "://") + strlen("://");
  struct buffer request = {0};
  buffer_printf(&request, "POST /v1.%u/exec/", engine->api_minor);
  url_append_escaped(&request, json_string(self->reply.json, "Id", ""));
  buffer_printf(&request,
                "/start HTTP/1.1\r\nHost: %s\r\nConnection: Upgrade\r\nUpgrade: tcp\r\n"
                "Content-Type: application/json\r\nContent-Length: %zu\r\n\r\n%s",
                authority, strlen(BODY), BODY);
  struct op *child =
      exec_stream_open(self->op.driver, self->connection, &request, &self->transport);
  self->connection = NULL;
  self->state = ATTACH_GREETING;
  return op_try(&self->op, child);
}

static enum step recover(struct attach *self, const struct error *failure) {
  error_copy(&self->first_failure, failure);
  if (++self->failures == MAX_FAILURES)
    return engine_give_up(&self->op, &self->first_failure, failure);
  bool restart = self->failures == FAILURES_BEFORE_RESTART;
  return enter(self, ATTACH_SETTLE,
               restart ? docker_stop(self->provider, self->sandbox)
                       : op_sleep(self->op.driver, ENGINE_RETRY_MS));
}

static enum step after_exec(struct attach *self) {
  const struct engine *engine = engine_of(self->provider);
  if (engine_reply_is_success(&self->reply)) {
    return enter(self, ATTACH_CONNECT,
                 connection_open(engine->client, engine->url, WHAT, &self->connection));
  }
  bool not_running = engine_reply_status(&self->reply) == ENGINE_CONFLICT;
  if (!not_running) return engine_fail(&self->op, &self->reply, "docker.engine-error");
  struct error failure = {0};
  engine_reply_explain(&self->reply, RUNNER_FAILED, &failure);
  return recover(self, &failure);
}

static enum step after_greeting(struct attach *self) {
  const struct error *error = &self->op.child_error;
  if (!error->code) {
    *self->result = self->transport;
    self->transport = NULL;
    return STEP_DONE;
  }
  if (strcmp(error->reason, RUNNER_FAILED) == 0) return recover(self, error);
  op_cancel(&self->op, error);
  return STEP_DONE;
}

static enum step attach_step(struct op *op) {
  struct attach *self = container_of(op, struct attach, op);
  switch (self->state) {
  case ATTACH_NEW: return create_exec(self);
  case ATTACH_EXEC: return after_exec(self);
  case ATTACH_CONNECT: return start_exec(self);
  case ATTACH_GREETING: return after_greeting(self);
  case ATTACH_SETTLE: return enter(self, ATTACH_NEW, docker_resume(self->provider, self->sandbox));
  }
  return STEP_DONE;
}

/* Here and not in `abort`, since a child may set its result after this op was cancelled. */
static void attach_release(struct op *op) {
  struct attach *self = container_of(op, struct attach, op);
  transport_close(self->connection);
  transport_close(self->transport);
  engine_reply_fini(&self->reply);
}

static const struct op_type attach_type = {.name = "docker.attach",
                                           .step = attach_step,
                                           .release = attach_release,
                                           OP_STATE(struct attach, state, attach_state)};

struct op *docker_attach(struct provider *provider, struct sandbox *sandbox,
                         struct transport **transport) {
  struct attach *self = OP_NEW(provider->driver, &attach_type, struct attach);
  self->provider = provider;
  self->sandbox = sandbox;
  self->result = transport;
  return &self->op;
}
