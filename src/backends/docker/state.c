/* Resume, pause and stop. Each inspects the container and takes the action that leads on from
 * there. If that fails it looks again, since engines word "the state has changed" in many ways. */
#include <string.h>

#include "backends/docker/docker.h"
#include "backends/docker/engine.h"

enum { MAX_FAILED_ACTIONS = 3, MAX_INSPECTIONS = 120 };

enum action { ACTION_START, ACTION_UNPAUSE, ACTION_PAUSE, ACTION_STOP };

static const struct {
  const char *what, *suffix, *reason;
} ACTIONS[] = {
    [ACTION_START] = {"start the container", "/start", "docker.start-failed"},
    [ACTION_UNPAUSE] = {"unpause the container", "/unpause", "docker.engine-error"},
    [ACTION_PAUSE] = {"pause the container", "/pause", "docker.engine-error"},
    [ACTION_STOP] = {"stop the container", "/stop?t=2", "docker.engine-error"},
};

/* The state names the child that has just ended. */
OP_STATES(change_state, CHANGE_NEW, CHANGE_INSPECT, CHANGE_INSTALL, CHANGE_ACTION);

struct change {
  struct op op;
  enum change_state state;
  struct provider *provider;
  struct sandbox *sandbox;
  enum sandbox_state goal, found;
  enum action action;
  struct engine_reply reply;
  struct error first_failure;
  unsigned failed_actions, inspections;
};

static enum step enter(struct change *self, enum change_state state, struct op *child) {
  self->state = state;
  return op_await(&self->op, child);
}

static enum step inspect(struct change *self) {
  if (++self->inspections > MAX_INSPECTIONS) {
    return op_fail(&self->op, FAIL_BACKEND, "docker.stuck",
                   "inspect the container: it stays between two states");
  }
  return enter(self, CHANGE_INSPECT,
               engine_inspect(self->provider, &self->reply, self->sandbox->id));
}

static enum step look_again_soon(struct change *self) {
  return enter(self, CHANGE_NEW, op_sleep(self->op.driver, ENGINE_RETRY_MS));
}

static enum step perform(struct change *self, enum action action) {
  self->action = action;
  struct engine_request request = {.what = ACTIONS[action].what, .method = "POST"};
  return enter(self, CHANGE_ACTION,
               engine_send_container(self->provider, &self->reply, request, self->sandbox->id,
                                     ACTIONS[action].suffix));
}

/* SANDBOX_NONE while it is between two states. */
static enum sandbox_state state_named(const char *status) {
  static const char *const AT_REST[] = {"created", "exited", "dead", "stopped", "initialized"};
  for (size_t i = 0; i < COUNT_OF(AT_REST); i++) {
    if (strcmp(status, AT_REST[i]) == 0) return SANDBOX_STOPPED;
  }
  if (strcmp(status, "running") == 0) return SANDBOX_RUNNING;
  return strcmp(status, "paused") == 0 ? SANDBOX_PAUSED : SANDBOX_NONE;
}

static enum step after_inspection(struct change *self) {
  const cJSON *container = self->reply.json;
  const char *status = json_string(json_member(container, "State"), "Status", NULL);
  if (!engine_reply_is_success(&self->reply) || !status) {
    return engine_fail(&self->op, &self->reply, "docker.engine-error");
  }
  self->found = state_named(status);
  if (self->found == SANDBOX_NONE) return look_again_soon(self);

  if (self->goal == SANDBOX_RUNNING) {
    if (self->found == SANDBOX_PAUSED) return perform(self, ACTION_UNPAUSE);
    /* Also into a running one: a command may have removed the runner, or it may be an older one. */
    self->state = CHANGE_INSTALL;
    return op_try(&self->op, docker_install(self->provider, self->sandbox, container));
  }
  if (self->found == self->goal || self->found == SANDBOX_STOPPED) return STEP_DONE;
  if (self->found == SANDBOX_PAUSED)
    return perform(self, ACTION_UNPAUSE); /* Podman must, to stop it */
  return perform(self, self->goal == SANDBOX_PAUSED ? ACTION_PAUSE : ACTION_STOP);
}

static enum step retry_after(struct change *self, const struct error *failure) {
  error_copy(&self->first_failure, failure);
  if (++self->failed_actions < MAX_FAILED_ACTIONS) return look_again_soon(self);
  return engine_give_up(&self->op, &self->first_failure, failure);
}

static enum step after_install(struct change *self) {
  const struct error *error = &self->op.child_error;
  if (!error->code) return self->found == SANDBOX_RUNNING ? STEP_DONE : perform(self, ACTION_START);
  if (error->code == FAIL_BACKEND) return retry_after(self, error);
  op_cancel(&self->op, error);
  return STEP_DONE;
}

static enum step after_action(struct change *self) {
  if (engine_reply_is_success(&self->reply) ||
      engine_reply_status(&self->reply) == ENGINE_NOT_MODIFIED) {
    return self->action == ACTION_UNPAUSE ? inspect(self) : STEP_DONE;
  }
  if (self->action != ACTION_PAUSE) {
    struct error failure = {0};
    /* Newer engines look for a shim only when they start it. */
    bool lacks_shim = strstr(engine_reply_message(&self->reply), "resolve runtime path") != NULL;
    engine_reply_explain(
        &self->reply, lacks_shim ? "docker.bad-runtime" : ACTIONS[self->action].reason, &failure);
    return retry_after(self, &failure);
  }
  if (++self->failed_actions < MAX_FAILED_ACTIONS) return look_again_soon(self);
  /* A rootless engine may have no freezer. */
  provider_report_warning(self->provider, "docker.no-pause", engine_reply_message(&self->reply));
  self->goal = SANDBOX_STOPPED;
  return inspect(self);
}

static enum step change_step(struct op *op) {
  struct change *self = container_of(op, struct change, op);
  switch (self->state) {
  case CHANGE_NEW: return inspect(self);
  case CHANGE_INSPECT: return after_inspection(self);
  case CHANGE_INSTALL: return after_install(self);
  case CHANGE_ACTION: return after_action(self);
  }
  return STEP_DONE;
}

static void change_release(struct op *op) {
  engine_reply_fini(&container_of(op, struct change, op)->reply);
}

static const struct op_type change_type = {.name = "docker.change-state",
                                           .step = change_step,
                                           .release = change_release,
                                           OP_STATE(struct change, state, change_state)};

static struct op *change_to(struct provider *provider, struct sandbox *sandbox,
                            enum sandbox_state goal) {
  struct change *self = OP_NEW(provider->driver, &change_type, struct change);
  self->provider = provider;
  self->sandbox = sandbox;
  self->goal = goal;
  return &self->op;
}

struct op *docker_resume(struct provider *provider, struct sandbox *sandbox) {
  return change_to(provider, sandbox, SANDBOX_RUNNING);
}

struct op *docker_pause(struct provider *provider, struct sandbox *sandbox) {
  return change_to(provider, sandbox, SANDBOX_PAUSED);
}

struct op *docker_stop(struct provider *provider, struct sandbox *sandbox) {
  return change_to(provider, sandbox, SANDBOX_STOPPED);
}
