#include "backends/ssh/open.h"

#include <stdlib.h>
#include <string.h>

#include "backends/ssh/channel.h"
#include "backends/ssh/connect.h"
#include "backends/ssh/login.h"
#include "core/memory.h"

enum {
  /* A NAS bans an address after a few refused logins, so a refusal stands for this long. */
  REFUSAL_MINUTES = 15,
  MINUTE_MS = 60 * 1000,
  FORWARD_TIMEOUT_MS = 30 * 1000,
};

/* The state names the child that has just completed. */
OP_STATES(open_state, OPEN_NEW, OPEN_CONNECT, OPEN_LOGIN);

struct open {
  struct op op;
  enum open_state state;
  struct ssh_server *server;
  struct ssh_session **session;
};

static enum step repeat_refusal(struct op *op, const struct ssh_server *server) {
  uint64_t left_ms = server->retry_at_ms - uv_now(op->driver->loop);
  unsigned minutes = (unsigned)((left_ms + MINUTE_MS - 1) / MINUTE_MS);
  return op_fail(op, FAIL_AUTH, server->refusal.reason,
                 "%s (not tried again for %u min, or until the machine is saved)",
                 server->refusal.message, minutes);
}

/* A jump host's own refusal stands with that host. */
static enum step fail_open(struct open *self) {
  struct op *op = &self->op;
  if (self->state == OPEN_LOGIN && op->child_error.code == FAIL_AUTH) {
    self->server->refusal = op->child_error;
    self->server->retry_at_ms = uv_now(op->driver->loop) + (uint64_t)REFUSAL_MINUTES * MINUTE_MS;
  }
  return ssh_server_fail(self->server, op);
}

static enum step open_step(struct op *op) {
  struct open *self = container_of(op, struct open, op);
  struct ssh_server *server = self->server;
  if (op->child_error.code) return fail_open(self);
  switch (self->state) {
  case OPEN_NEW:
    if (uv_now(op->driver->loop) < server->retry_at_ms) return repeat_refusal(op, server);
    self->state = OPEN_CONNECT;
    return op_try(op, ssh_connect(server, self->session));
  case OPEN_CONNECT: self->state = OPEN_LOGIN; return op_try(op, ssh_login(server, *self->session));
  case OPEN_LOGIN: break;
  }
  return STEP_DONE;
}

struct op *ssh_open(struct ssh_server *server, struct ssh_session **session) {
  static const struct op_type type = {
      .name = "ssh.open", .step = open_step, OP_STATE(struct open, state, open_state)};
  struct open *self = OP_NEW(server->provider->driver, &type, struct open);
  self->server = server;
  self->session = session;
  return &self->op;
}

OP_STATES(tunnel_state, TUNNEL_NEW, TUNNEL_OPEN, TUNNEL_FORWARD);

struct tunnel {
  struct op op;
  enum tunnel_state state;
  struct ssh_server *server;
  struct ssh_session *session; /* the jump host's, until the transport takes it */
  struct ssh_forward forward;
  char *what;
  struct transport **result;
};

static enum step forward(struct tunnel *self) {
  const struct ssh_server *server = self->server;
  provider_report_hop_key(server->provider, server->via->name,
                          json_string(server->via->settings, "place", ""),
                          server->via->fingerprint);
  self->forward.host = json_string(server->settings, "host", "");
  self->forward.port = (unsigned)json_uint(server->settings, "port", 0);
  self->what = string_format("connect to %s port %u", self->forward.host, self->forward.port);
  self->state = TUNNEL_FORWARD;
  op_set_deadline(&self->op, FORWARD_TIMEOUT_MS, FAIL_UNREACHABLE, "ssh.forward-failed",
                  self->what);
  return op_await(&self->op, ssh_session_run(self->session, ssh_channel_forward, &self->forward,
                                             "ssh.connection-lost", self->what));
}

/* libssh2 gives the server's reason only as text. */
static enum step fail_forward(struct tunnel *self) {
  struct op *op = &self->op;
  const char *cause = ssh_session_failure(self->session);
  if (self->session->status != LIBSSH2_ERROR_CHANNEL_FAILURE) {
    return op_fail(op, FAIL_UNREACHABLE, "ssh.connection-lost", "%s: %s", self->what, cause);
  }
  if (strstr(cause, "prohibited") || strstr(cause, "unknown channel type")) {
    return op_fail(op, FAIL_UNREACHABLE, "ssh.forward-prohibited",
                   "%s: the jump host prohibits forwarding there", self->what);
  }
  return op_fail(op, FAIL_UNREACHABLE, "ssh.forward-failed", "%s: %s", self->what,
                 strstr(cause, "connect failed") ? "it refused, or cannot be reached from there"
                                                 : cause);
}

static enum step tunnel_step(struct op *op) {
  struct tunnel *self = container_of(op, struct tunnel, op);
  switch (self->state) {
  case TUNNEL_NEW:
    self->state = TUNNEL_OPEN;
    return op_await(op, ssh_open(self->server->via, &self->session));
  case TUNNEL_OPEN: return forward(self);
  case TUNNEL_FORWARD: break;
  }
  if (self->session->status) return fail_forward(self);
  *self->result =
      ssh_channel_transport(self->session, self->forward.channel, self->server->via->name);
  self->session = NULL;
  return STEP_DONE;
}

static void tunnel_release(struct op *op) {
  struct tunnel *self = container_of(op, struct tunnel, op);
  ssh_session_close(self->session);
  free(self->what);
}

struct op *ssh_open_tunnel(struct ssh_server *server, struct transport **transport) {
  static const struct op_type type = {.name = "ssh.tunnel",
                                      .step = tunnel_step,
                                      .release = tunnel_release,
                                      OP_STATE(struct tunnel, state, tunnel_state)};
  struct tunnel *self = OP_NEW(server->provider->driver, &type, struct tunnel);
  self->server = server;
  self->result = transport;
  return &self->op;
}
