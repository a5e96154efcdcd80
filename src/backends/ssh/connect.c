#include "backends/ssh/connect.h"

#include <stdlib.h>
#include <string.h>

#include "backends/ssh/dial.h"
#include "backends/ssh/open.h"
#include "core/memory.h"

enum { HANDSHAKE_TIMEOUT_MS = 20000 };

#define HANDSHAKE "start SSH"

/* The state names the child that has just completed. A fingerprint does not tell its key's type,
 * and a handshake shows one key only. So after a mismatch, HANDSHAKE leads back to DIAL without
 * that type, until the key is found or the server has no other. Behind a jump host, TUNNEL takes
 * the place of RESOLVE and DIAL. */
OP_STATES(connect_state, CONNECT_NEW, CONNECT_RESOLVE, CONNECT_DIAL, CONNECT_TUNNEL,
          CONNECT_HANDSHAKE);

struct connect {
  struct op op;
  enum connect_state state;
  struct ssh_server *server;
  char *address; /* "nas.local port 22" */
  struct ssh_addresses addresses;
  struct transport *transport; /* until the session takes it */
  struct ssh_session **session;
  struct ssh_handshake handshake;
  unsigned seen_types;
  char first_seen[SSH_FINGERPRINT_BYTES];
};

static const char *expected_key(const struct connect *self) {
  return json_string(self->server->settings, "hostKey", self->server->fingerprint);
}

static enum step dial(struct connect *self) {
  struct op *op = &self->op;
  op_set_deadline(op, 0, FAIL_NONE, "", "");
  self->state = self->server->via ? CONNECT_TUNNEL : CONNECT_DIAL;
  if (self->server->via) return op_try(op, ssh_open_tunnel(self->server, &self->transport));
  return op_await(op, ssh_dial(op->driver, self->address, &self->addresses, &self->transport));
}

static enum step start(struct connect *self) {
  const struct ssh_server *server = self->server;
  const char *host = json_string(server->settings, "host", "");
  unsigned port = (unsigned)json_uint(server->settings, "port", 0);
  self->address = string_format("%s port %u", host, port);
  if (server->via) {
    ssh_server_report_step(server, "jump", json_string(server->settings, "route", NULL));
    return dial(self);
  }
  self->state = CONNECT_RESOLVE;
  ssh_server_report_step(server, "resolve", host);
  return op_await(&self->op, ssh_resolve(self->op.driver, host, port, &self->addresses));
}

static enum step shake_hands(struct connect *self) {
  *self->session = ssh_session_new(self->op.driver, self->transport);
  self->transport = NULL;
  self->handshake = (struct ssh_handshake){
      .offered_types = SSH_ALL_KEY_TYPES & ~self->seen_types,
      .preferred_type = self->server->key_type,
  };
  self->state = CONNECT_HANDSHAKE;
  op_set_deadline(&self->op, HANDSHAKE_TIMEOUT_MS, FAIL_UNREACHABLE, "ssh.no-handshake", HANDSHAKE);
  return op_await(&self->op, ssh_session_run(*self->session, ssh_handshake, &self->handshake,
                                             "ssh.no-handshake", HANDSHAKE));
}

static enum step after_tunnel(struct connect *self) {
  if (self->op.child_error.code) return ssh_server_fail(self->server->via, &self->op);
  if (!self->seen_types) ssh_server_report_step(self->server, "connect", self->address);
  return shake_hands(self);
}

/* A jump host's key must never be taken for the target's. */
static void report_key(struct connect *self, const char *fingerprint) {
  ssh_server_report_step(self->server, "host-key", fingerprint);
  if (!self->server->name) provider_report_host_key(self->server->provider, fingerprint);
}

static enum step refuse_key(struct connect *self) {
  report_key(self, self->first_seen);
  return op_fail(&self->op, FAIL_HOST_KEY,
                 self->server->name ? "ssh.jump-key-changed" : "ssh.host-key-changed",
                 "verify %s: its host key is now %s, which is not the pinned one", self->address,
                 self->first_seen);
}

static enum step fail_handshake(struct connect *self) {
  const struct ssh_session *session = *self->session;
  if (self->seen_types) return refuse_key(self);
  bool negotiated = libssh2_session_methods(session->library, LIBSSH2_METHOD_COMP_SC) != NULL;
  if (session->status == LIBSSH2_ERROR_KEX_FAILURE && !negotiated &&
      !ssh_session_was_disconnected(session)) {
    return op_fail(&self->op, FAIL_UNSUPPORTED, "ssh.old-algorithms",
                   HANDSHAKE ": the server (%s) offers no algorithms that are safe today",
                   libssh2_session_banner_get(session->library));
  }
  return op_fail(&self->op, FAIL_UNREACHABLE, "ssh.no-handshake", HANDSHAKE ": %s",
                 ssh_session_failure(session));
}

static enum step check_key(struct connect *self) {
  const struct ssh_handshake *shown = &self->handshake;
  const char *expected = expected_key(self);
  if (!*expected || strcmp(expected, shown->fingerprint) == 0) {
    report_key(self, shown->fingerprint);
    memcpy(self->server->fingerprint, shown->fingerprint, SSH_FINGERPRINT_BYTES);
    self->server->key_type = shown->type;
    return STEP_DONE;
  }
  if (!self->seen_types) memcpy(self->first_seen, shown->fingerprint, SSH_FINGERPRINT_BYTES);
  self->seen_types |= shown->type;
  if (self->seen_types == SSH_ALL_KEY_TYPES) return refuse_key(self);
  ssh_session_close(*self->session);
  *self->session = NULL;
  return dial(self);
}

static enum step after_handshake(struct connect *self) {
  const struct ssh_session *session = *self->session;
  if (session->status) return fail_handshake(self);
  const char *banner = libssh2_session_banner_get(session->library);
  if (banner && strstr(banner, "for_Windows")) {
    return op_fail(&self->op, FAIL_UNSUPPORTED, "ssh.windows",
                   "use %s: Windows servers are not supported (%s)", self->address, banner);
  }
  return check_key(self);
}

static enum step connect_step(struct op *op) {
  struct connect *self = container_of(op, struct connect, op);
  switch (self->state) {
  case CONNECT_NEW: return start(self);
  case CONNECT_RESOLVE:
    ssh_server_report_step(self->server, "connect", self->address);
    return dial(self);
  case CONNECT_DIAL: return shake_hands(self);
  case CONNECT_TUNNEL: return after_tunnel(self);
  case CONNECT_HANDSHAKE: break;
  }
  return after_handshake(self);
}

static void connect_release(struct op *op) {
  struct connect *self = container_of(op, struct connect, op);
  transport_close(self->transport);
  uv_freeaddrinfo(self->addresses.all);
  free(self->address);
}

struct op *ssh_connect(struct ssh_server *server, struct ssh_session **session) {
  static const struct op_type type = {.name = "ssh.connect",
                                      .step = connect_step,
                                      .release = connect_release,
                                      OP_STATE(struct connect, state, connect_state)};
  struct connect *self = OP_NEW(server->provider->driver, &type, struct connect);
  self->server = server;
  self->session = session;
  return &self->op;
}
