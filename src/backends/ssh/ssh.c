/* Machines reached over SSH. Each transport is one connection with one channel, whose shell becomes
 * the runner. So start-up files run once, `MaxSessions 1` is enough, and a small call takes one
 * round trip. Each machine behind a jump host makes its own connection to that host. */
#include "backends/bootstrap.h"
#include "backends/ssh/channel.h"
#include "backends/ssh/open.h"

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

/* The state names the child that has just completed. */
OP_STATES(attach_state, ATTACH_NEW, ATTACH_OPEN, ATTACH_CHANNEL, ATTACH_BOOTSTRAP);

struct attach {
  struct op op;
  enum attach_state state;
  struct provider *provider;
  struct ssh_session *session; /* until the transport takes it */
  LIBSSH2_CHANNEL *channel;
  struct transport *transport;
  struct transport **result;
};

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
  self->transport = ssh_channel_transport(self->session, self->channel, NULL);
  self->session = NULL;
  self->state = ATTACH_BOOTSTRAP;
  op_set_deadline(&self->op, 0, FAIL_NONE, "", "");
  return op_await(&self->op, bootstrap_runner(self->provider, &bootstrap_options, self->transport));
}

static enum step attach_step(struct op *op) {
  struct attach *self = container_of(op, struct attach, op);
  switch (self->state) {
  case ATTACH_NEW:
    self->state = ATTACH_OPEN;
    return op_await(op, ssh_open(self->provider->state, &self->session));
  case ATTACH_OPEN: return open_channel(self);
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
  if (!provider->state) provider->state = ssh_server_new(provider);
  struct attach *self = OP_NEW(provider->driver, &type, struct attach);
  self->provider = provider;
  self->result = transport;
  return &self->op;
}

static void release(struct provider *provider) {
  ssh_server_free(provider->state);
}

const struct backend ssh_backend = {.name = "ssh", .attach = attach, .release = release};
