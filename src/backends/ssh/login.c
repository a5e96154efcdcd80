#include "backends/ssh/login.h"

#include <stdio.h>
#include <string.h>
#include <time.h>

#include "core/memory.h"

enum { LOGIN_TIMEOUT_MS = 45000 };

#define LOGIN "log in"

/* The state names the call that has just returned. A server that wants both credentials may name
 * the password only once it has the key, so KEY can lead to LIST again. */
OP_STATES(login_state, LOGIN_NEW, LOGIN_LIST, LOGIN_CERTIFICATE, LOGIN_KEY, LOGIN_PASSWORD);

struct login {
  struct op op;
  enum login_state state;
  const struct ssh_server *server;
  struct ssh_session *session;
  const char *username, *key, *passphrase, *password; /* the credentials may be NULL */
  char methods[128];                                  /* "publickey,password" */
  const char *certificate;
  struct error certificate_failure, key_failure;
  bool key_unusable; /* it could not be read; a refusal may only mean that the server wants both */
  bool password_typed; /* at a keyboard-interactive prompt */
  bool asked_more;     /* there was a prompt that the password does not answer */
};

static int list_methods(struct ssh_session *session, void *context) {
  struct login *self = context;
  const char *methods =
      libssh2_userauth_list(session->library, self->username, (unsigned)strlen(self->username));
  if (methods) (void)snprintf(self->methods, sizeof self->methods, "%s", methods);
  if (methods || libssh2_userauth_authenticated(session->library)) return 0;
  return libssh2_session_last_errno(session->library);
}

static int send_key(struct ssh_session *session, void *context) {
  const struct login *self = context;
  const char *certificate = self->state == LOGIN_CERTIFICATE ? self->certificate : "";
  return libssh2_userauth_publickey_frommemory(
      session->library, self->username, strlen(self->username), certificate, strlen(certificate),
      self->key, strlen(self->key), self->passphrase);
}

static int send_password(struct ssh_session *session, void *context) {
  const struct login *self = context;
  return libssh2_userauth_password(session->library, self->username, self->password);
}

static LIBSSH2_USERAUTH_KBDINT_RESPONSE_FUNC(on_prompts) {
  (void)name, (void)name_len, (void)instruction, (void)instruction_len;
  struct login *self = ssh_session_from(abstract)->work_context;
  if (num_prompts == 0) return;
  if (num_prompts > 1 || prompts[0].echo || self->password_typed) {
    self->asked_more = true;
    return;
  }
  responses[0].text = string_copy(self->password); /* libssh2 frees it */
  responses[0].length = (unsigned)strlen(self->password);
  self->password_typed = true;
}

/* Failing the call withholds libssh2's empty answer, which the server would count as an attempt. */
static int type_password(struct ssh_session *session, void *context) {
  const struct login *self = context;
  int status = libssh2_userauth_keyboard_interactive(session->library, self->username, on_prompts);
  return self->asked_more ? LIBSSH2_ERROR_AUTHENTICATION_FAILED : status;
}

static enum step run(struct login *self, enum login_state state, ssh_work *function) {
  self->state = state;
  return op_await(&self->op,
                  ssh_session_run(self->session, function, self, "ssh.connection-lost", LOGIN));
}

static bool offers(const struct login *self, const char *method) {
  return strstr(self->methods, method) != NULL;
}

/* A server that has both ways checks the same password, so the second would only waste a try. */
static ssh_work *password_method(const struct login *self) {
  if (offers(self, "password")) return send_password;
  return offers(self, "keyboard-interactive") ? type_password : NULL;
}

static enum step refuse(struct login *self, const char *reason, const char *cause) {
  const char *earlier = self->key_failure.message;
  return op_fail(&self->op, FAIL_AUTH, reason, LOGIN " as %s: %s%s%s", self->username, earlier,
                 *earlier && *cause ? ", and " : "", cause);
}

static enum step refuse_methods(struct login *self) {
  if (self->key_failure.code) return refuse(self, self->key_failure.reason, "");
  return op_fail(&self->op, FAIL_AUTH, "ssh.method-not-offered",
                 LOGIN " as %s: the server accepts only %s", self->username, self->methods);
}

static enum step after_list(struct login *self) {
  if (self->session->status) {
    return op_fail(&self->op, FAIL_UNREACHABLE, "ssh.connection-lost", LOGIN ": %s",
                   ssh_session_failure(self->session));
  }
  if (self->key && !self->key_failure.code && offers(self, "publickey")) {
    return run(self, self->certificate ? LOGIN_CERTIFICATE : LOGIN_KEY, send_key);
  }
  ssh_work *method = self->password ? password_method(self) : NULL;
  return method ? run(self, LOGIN_PASSWORD, method) : refuse_methods(self);
}

static void note_key_failure(struct login *self) {
  struct error *failure = &self->key_failure;
  int status = self->session->status;
  self->key_unusable = status == LIBSSH2_ERROR_FILE || status == LIBSSH2_ERROR_KEYFILE_AUTH_FAILED;
  if (!self->key_unusable) {
    const struct error *earlier = &self->certificate_failure;
    if (earlier->code) {
      error_set_reason(failure, FAIL_AUTH, earlier->reason, "%s, and the key alone is refused",
                       earlier->message);
    }
    error_set_reason(failure, FAIL_AUTH, "ssh.key-refused", "the server refused the key");
  } else if (*self->passphrase) {
    error_set_reason(failure, FAIL_AUTH, "ssh.wrong-passphrase",
                     "the passphrase does not open the key");
  } else {
    error_set_reason(failure, FAIL_AUTH, "ssh.key-format", "the key is damaged");
  }
}

static enum step after_certificate(struct login *self) {
  const cJSON *certificate = json_member(self->server->settings, "certificate");
  struct error *failure = &self->certificate_failure;
  error_set_reason(failure, FAIL_AUTH, "ssh.certificate-refused",
                   "the server refused the certificate (%s)",
                   json_string(certificate, "summary", ""));
  if (!ssh_session_was_disconnected(self->session)) return run(self, LOGIN_KEY, send_key);
  self->key_failure = *failure;
  return refuse(self, failure->reason, ssh_session_failure(self->session));
}

static enum step after_key(struct login *self) {
  note_key_failure(self);
  if (ssh_session_was_disconnected(self->session)) {
    return refuse(self, self->key_failure.reason, ssh_session_failure(self->session));
  }
  if (!self->password) return refuse_methods(self);
  ssh_work *method = password_method(self);
  return method ? run(self, LOGIN_PASSWORD, method) : run(self, LOGIN_LIST, list_methods);
}

static enum step after_password(struct login *self) {
  if (self->session->status == LIBSSH2_ERROR_PASSWORD_EXPIRED) {
    return refuse(self, "ssh.more-prompts", "the password has expired");
  }
  if (self->asked_more) {
    return refuse(self, "ssh.more-prompts", "the server asks for more than a password");
  }
  return refuse(self, "ssh.wrong-password", "the server refused the password");
}

static enum step succeed(struct login *self) {
  struct error *failure = self->key_unusable ? &self->key_failure : &self->certificate_failure;
  if (!failure->code) return STEP_DONE;
  ssh_name_hop(failure, self->server->name);
  provider_report_warning(self->server->provider, failure->reason, failure->message);
  return STEP_DONE;
}

/* One that cannot work is not offered, since the server would count the attempt. */
static void choose_certificate(struct login *self) {
  const cJSON *certificate = json_member(self->server->settings, "certificate");
  const char *problem = json_string(certificate, "problem", NULL);
  if (problem) {
    error_set_reason(&self->certificate_failure, FAIL_AUTH, "ssh.certificate-unusable", "%s",
                     problem);
  } else if ((uint64_t)time(NULL) >= json_uint(certificate, "expiresAt", UINT64_MAX)) {
    error_set_reason(&self->certificate_failure, FAIL_AUTH, "ssh.certificate-expired",
                     "the certificate has expired (%s)", json_string(certificate, "summary", ""));
  } else {
    self->certificate = json_string(certificate, "text", NULL);
  }
}

static enum step login_step(struct op *op) {
  struct login *self = container_of(op, struct login, op);
  if (libssh2_userauth_authenticated(self->session->library)) return succeed(self);
  switch (self->state) {
  case LOGIN_NEW:
    ssh_server_report_step(self->server, "login", self->username);
    choose_certificate(self);
    op_set_deadline(op, LOGIN_TIMEOUT_MS, FAIL_UNREACHABLE, "ssh.connection-lost", LOGIN);
    return run(self, LOGIN_LIST, list_methods);
  case LOGIN_LIST: return after_list(self);
  case LOGIN_CERTIFICATE: return after_certificate(self);
  case LOGIN_KEY: return after_key(self);
  case LOGIN_PASSWORD: break;
  }
  return after_password(self);
}

struct op *ssh_login(const struct ssh_server *server, struct ssh_session *session) {
  static const struct op_type type = {
      .name = "ssh.login", .step = login_step, OP_STATE(struct login, state, login_state)};
  struct login *self = OP_NEW(server->provider->driver, &type, struct login);
  self->server = server;
  self->session = session;
  self->username = json_string(server->settings, "username", "");
  self->key = json_string(server->settings, "privateKey", NULL);
  self->passphrase = json_string(server->settings, "passphrase", "");
  self->password = json_string(server->settings, "password", NULL);
  return &self->op;
}
