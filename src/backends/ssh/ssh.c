/* Machines reached over SSH. Each transport is one connection with one channel; see docs/ssh.md. */
#include <stdlib.h>

#include "backends/bootstrap.h"
#include "backends/ssh/channel.h"
#include "backends/ssh/connect.h"
#include "backends/ssh/login.h"
#include "core/memory.h"

/* A NAS bans an address after a few refused logins, so a refusal stands for this long. */
enum { REFUSAL_MINUTES = 15, MINUTE_MS = 60 * 1000 };

#define OPEN_SHELL "start /bin/sh on the server"

static const struct bootstrap_options bootstrap_options = {
    .folder_name = "\"chatluna-environment-$(id -u)\"",
    .places = "\"$cache\" /var/tmp /tmp \"$TMPDIR\"",
    .shell_timeout_ms = 30 * 1000,
    .program_ended = SSH_PROGRAM_ENDED,
    .no_shell = "ssh.no-shell",
    .unsupported_platform = "ssh.unsupported-platform",
    .no_folder = "ssh.no-runner-folder",
    .runner_dir_skipped = "ssh.runner-dir-skipped",
};

/* What one version of the settings has learned. It is the provider's `state`. */
struct server_state {
  struct ssh_known_key host_key;
  struct error refusal;
  uint64_t retry_at_ms;
};

/* The state names the child that has just completed. */
OP_STATES(attach_state, ATTACH_NEW, ATTACH_CONNECT, ATTACH_LOGIN, ATTACH_CHANNEL, ATTACH_BOOTSTRAP);

struct attach {
  struct op op;
  enum attach_state state;
  struct provider *provider;
  struct ssh_session *session; /* until the transport takes it */
  LIBSSH2_CHANNEL *channel;
  struct transport *transport;
  struct transport **result;
};

static enum step repeat_refusal(struct op *op, const struct server_state *server) {
  uint64_t left_ms = server->retry_at_ms - uv_now(op->driver->loop);
  unsigned minutes = (unsigned)((left_ms + MINUTE_MS - 1) / MINUTE_MS);
  return op_fail(op, FAIL_AUTH, server->refusal.reason,
                 "%s (not tried again for %u min, or until the machine is saved)",
                 server->refusal.message, minutes);
}

static enum step fail_login(struct op *op, struct server_state *server) {
  const struct error *cause = &op->child_error;
  if (cause->code == FAIL_AUTH) {
    server->refusal = *cause;
    server->retry_at_ms = uv_now(op->driver->loop) + (uint64_t)REFUSAL_MINUTES * MINUTE_MS;
  }
  return op_fail(op, cause->code, cause->reason, "%s", cause->message);
}

static enum step open_channel(struct attach *self) {
  self->state = ATTACH_CHANNEL;
  provider_report_step(self->provider, "runner", NULL);
  op_set_deadline(&self->op, bootstrap_options.shell_timeout_ms, FAIL_UNREACHABLE, "ssh.no-shell",
                  OPEN_SHELL);
  return op_await(&self->op, ssh_session_run(self->session, ssh_channel_open, &self->channel,
                                             "ssh.connection-lost", OPEN_SHELL));
}

static enum step bootstrap(struct attach *self) {
  if (self->session->status) {
    return op_fail(&self->op, FAIL_UNSUPPORTED, "ssh.no-shell", OPEN_SHELL ": %s",
                   ssh_session_failure(self->session));
  }
  self->transport = ssh_channel_transport(self->session, self->channel);
  self->session = NULL;
  self->state = ATTACH_BOOTSTRAP;
  op_set_deadline(&self->op, 0, FAIL_NONE, "", "");
  return op_await(&self->op, bootstrap_runner(self->provider, &bootstrap_options, self->transport));
}

static enum step attach_step(struct op *op) {
  struct attach *self = container_of(op, struct attach, op);
  struct server_state *server = self->provider->state;
  switch (self->state) {
  case ATTACH_NEW:
    if (uv_now(op->driver->loop) < server->retry_at_ms) return repeat_refusal(op, server);
    self->state = ATTACH_CONNECT;
    return op_await(op, ssh_connect(self->provider, &server->host_key, &self->session));
  case ATTACH_CONNECT:
    self->state = ATTACH_LOGIN;
    return op_try(op, ssh_login(self->provider, self->session));
  case ATTACH_LOGIN: return op->child_error.code ? fail_login(op, server) : open_channel(self);
  case ATTACH_CHANNEL: return bootstrap(self);
  case ATTACH_BOOTSTRAP: break;
  }
  *self->result = self->transport;
  self->transport = NULL;
  return STEP_DONE;
}

static void attach_release(struct op *op) {
  struct attach *self = container_of(op, struct attach, op);
  ssh_session_close(self->session);
  transport_close(self->transport);
}

static struct op *attach(struct provider *provider, struct sandbox *sandbox,
                         struct transport **transport) {
  static const struct op_type type = {.name = "ssh.attach",
                                      .step = attach_step,
                                      .release = attach_release,
                                      OP_STATE(struct attach, state, attach_state)};
  (void)sandbox;
  if (!provider->state) provider->state = memory_alloc(sizeof(struct server_state));
  struct attach *self = OP_NEW(provider->driver, &type, struct attach);
  self->provider = provider;
  self->result = transport;
  return &self->op;
}

static void release(struct provider *provider) {
  free(provider->state);
}

const struct backend ssh_backend = {.name = "ssh", .attach = attach, .release = release};
