#include "backends/ssh/connect.h"

#include <stdlib.h>
#include <string.h>

#include "backends/ssh/dial.h"
#include "core/memory.h"

enum { HANDSHAKE_TIMEOUT_MS = 20000 };

#define HANDSHAKE "start SSH"

/* The state names the child that has just completed. A fingerprint does not tell its key's type,
 * and a handshake shows one key only. So after a mismatch, HANDSHAKE leads back to DIAL without
 * that type, until the key is found or the server has no other. */
OP_STATES(connect_state, CONNECT_NEW, CONNECT_RESOLVE, CONNECT_DIAL, CONNECT_HANDSHAKE);

struct connect {
  struct op op;
  enum connect_state state;
  struct provider *provider;
  struct ssh_known_key *known;
  char *server; /* "nas.local port 22" */
  struct ssh_addresses addresses;
  struct ssh_socket *socket; /* until the session takes it */
  struct ssh_session **session;
  struct ssh_handshake handshake;
  unsigned seen_types;
  char first_seen[SSH_FINGERPRINT_BYTES];
};

static const char *expected_key(const struct connect *self) {
  return json_string(self->provider->settings, "hostKey", self->known->fingerprint);
}

static enum step resolve(struct connect *self) {
  const char *host = json_string(self->provider->settings, "host", "");
  unsigned port = (unsigned)json_uint(self->provider->settings, "port", 0);
  self->server = string_format("%s port %u", host, port);
  self->state = CONNECT_RESOLVE;
  provider_report_step(self->provider, "resolve", host);
  return op_await(&self->op, ssh_resolve(self->op.driver, host, port, &self->addresses));
}

static enum step dial(struct connect *self) {
  struct op *op = &self->op;
  self->state = CONNECT_DIAL;
  op_set_deadline(op, 0, FAIL_NONE, "", "");
  return op_await(op, ssh_dial(op->driver, self->server, &self->addresses, &self->socket));
}

static enum step shake_hands(struct connect *self) {
  *self->session = ssh_session_new(self->socket);
  self->socket = NULL;
  self->handshake = (struct ssh_handshake){
      .offered_types = SSH_ALL_KEY_TYPES & ~self->seen_types,
      .preferred_type = self->known->type,
  };
  self->state = CONNECT_HANDSHAKE;
  op_set_deadline(&self->op, HANDSHAKE_TIMEOUT_MS, FAIL_UNREACHABLE, "ssh.no-handshake", HANDSHAKE);
  return op_await(&self->op, ssh_session_run(*self->session, ssh_handshake, &self->handshake,
                                             "ssh.no-handshake", HANDSHAKE));
}

static void report_key(struct connect *self, const char *fingerprint) {
  provider_report_step(self->provider, "host-key", fingerprint);
  provider_report_host_key(self->provider, fingerprint);
}

static enum step refuse_key(struct connect *self) {
  report_key(self, self->first_seen);
  return op_fail(&self->op, FAIL_HOST_KEY, "ssh.host-key-changed",
                 "verify %s: its host key is now %s, which is not the pinned one", self->server,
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
    memcpy(self->known->fingerprint, shown->fingerprint, SSH_FINGERPRINT_BYTES);
    self->known->type = shown->type;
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
                   "use %s: Windows servers are not supported (%s)", self->server, banner);
  }
  return check_key(self);
}

static enum step connect_step(struct op *op) {
  struct connect *self = container_of(op, struct connect, op);
  switch (self->state) {
  case CONNECT_NEW: return resolve(self);
  case CONNECT_RESOLVE:
    provider_report_step(self->provider, "connect", self->server);
    return dial(self);
  case CONNECT_DIAL: return shake_hands(self);
  case CONNECT_HANDSHAKE: break;
  }
  return after_handshake(self);
}

static void connect_release(struct op *op) {
  struct connect *self = container_of(op, struct connect, op);
  ssh_socket_close(self->socket);
  uv_freeaddrinfo(self->addresses.all);
  free(self->server);
}

struct op *ssh_connect(struct provider *provider, struct ssh_known_key *known,
                       struct ssh_session **session) {
  static const struct op_type type = {.name = "ssh.connect",
                                      .step = connect_step,
                                      .release = connect_release,
                                      OP_STATE(struct connect, state, connect_state)};
  struct connect *self = OP_NEW(provider->driver, &type, struct connect);
  self->provider = provider;
  self->known = known;
  self->session = session;
  return &self->op;
}
