#include "backends/ssh/session.h"

#include <errno.h>
#include <openssl/crypto.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"

/* libssh2 keeps every packet that nobody asks for, in two blocks of at most 40 KB together, so a
 * server could fill the bot's memory. A sound session holds a few dozen blocks. */
enum { MAX_BLOCKS = 1024 };

struct ssh_session *ssh_session_from(void **abstract) {
  return *abstract;
}

/* These only count: libssh2 passes some of their blocks to free(), so they must be malloc's own. */
static LIBSSH2_ALLOC_FUNC(on_allocate) {
  ssh_session_from(abstract)->blocks++;
  return malloc(count);
}

static LIBSSH2_FREE_FUNC(on_free) {
  if (ptr) ssh_session_from(abstract)->blocks--;
  free(ptr);
}

bool ssh_session_is_flooded(const struct ssh_session *session) {
  return session->blocks > MAX_BLOCKS;
}

static LIBSSH2_SEND_FUNC(on_send) {
  (void)socket, (void)flags;
  buffer_append(&ssh_session_from(abstract)->socket->outbound, buffer, length);
  return (ssize_t)length;
}

/* The end of the connection is hidden from libssh2, which would drop the data that it holds. */
static LIBSSH2_RECV_FUNC(on_receive) {
  (void)socket, (void)flags;
  struct ssh_session *session = ssh_session_from(abstract);
  if (session->closing) return -ECONNABORTED;
  size_t taken = ssh_socket_take(session->socket, buffer, length);
  return taken ? (ssize_t)taken : -EAGAIN;
}

static LIBSSH2_DISCONNECT_FUNC(on_disconnect) {
  (void)session, (void)reason, (void)language, (void)language_len;
  struct ssh_session *self = ssh_session_from(abstract);
  (void)snprintf(self->disconnect_message, sizeof self->disconnect_message,
                 "the server disconnected: %.*s", message ? message_len : 0,
                 message ? message : "");
}

static void set_up_libraries(void) {
  /* A pool thread may still be in OpenSSL when the process exits. */
  (void)OPENSSL_init_crypto(OPENSSL_INIT_NO_ATEXIT, NULL);
  (void)libssh2_init(0);
}

static void start_library(struct ssh_session *session) {
  static uv_once_t once = UV_ONCE_INIT;
  uv_once(&once, set_up_libraries);
  LIBSSH2_SESSION *library = libssh2_session_init_ex(on_allocate, on_free, NULL, session);
  libssh2_session_set_blocking(library, 0);
  libssh2_session_callback_set2(library, LIBSSH2_CALLBACK_SEND, (libssh2_cb_generic *)on_send);
  libssh2_session_callback_set2(library, LIBSSH2_CALLBACK_RECV, (libssh2_cb_generic *)on_receive);
  libssh2_session_callback_set2(library, LIBSSH2_CALLBACK_DISCONNECT,
                                (libssh2_cb_generic *)on_disconnect);
  session->library = library;
}

struct ssh_session *ssh_session_new(struct driver *driver, struct transport *transport) {
  struct ssh_session *session = memory_alloc(sizeof *session);
  session->socket = ssh_socket_new(driver, transport);
  return session;
}

/* Without it, the server logs a broken connection. */
static void send_disconnect(struct ssh_session *session) {
  bool withheld = session->socket->outbound.length > 0;
  if (withheld || !libssh2_userauth_authenticated(session->library)) return;
  (void)libssh2_session_disconnect(session->library, "done");
  ssh_socket_flush(session->socket);
}

void ssh_session_close(struct ssh_session *session) {
  if (!session) return;
  session->closing = true;
  if (session->library) {
    send_disconnect(session);
    (void)libssh2_session_free(session->library);
  }
  ssh_socket_close(session->socket);
  free(session);
}

bool ssh_session_was_disconnected(const struct ssh_session *session) {
  return *session->disconnect_message;
}

const char *ssh_session_failure(const struct ssh_session *session) {
  if (*session->disconnect_message) return session->disconnect_message;
  if (ssh_session_is_flooded(session)) return SSH_FLOODED_TEXT;
  char *message = NULL;
  (void)libssh2_session_last_error(session->library, &message, NULL, 0);
  return message;
}

enum work_state { WORK_READY, WORK_RUNNING, WORK_RETURNED, WORK_WAITING };

struct work {
  struct op op;
  enum work_state state;
  struct ssh_session *session;
  ssh_work *function;
  void *context;
  const char *reason, *what;
  uv_work_t request;
};

static void run_work(uv_work_t *request) {
  struct work *self = container_of(request, struct work, request);
  struct ssh_session *session = self->session;
  if (!session->library) start_library(session);
  session->work_context = self->context;
  session->status = self->function(session, self->context);
}

static void on_work_returned(uv_work_t *request, int status) {
  struct work *self = container_of(request, struct work, request);
  (void)status;
  self->state = WORK_RETURNED;
  op_release(&self->op);
}

static void on_socket_change(void *listener) {
  struct work *self = listener;
  ssh_socket_ignore(self->session->socket);
  self->state = WORK_READY;
  op_wake(&self->op);
}

static enum step after_work(struct work *self) {
  struct ssh_socket *socket = self->session->socket;
  int status = self->session->status;
  if (status == 0 || status == LIBSSH2_ERROR_EAGAIN) ssh_socket_flush(socket);
  if (status != LIBSSH2_ERROR_EAGAIN) return STEP_DONE;
  self->state = WORK_WAITING;
  bool has_news = ssh_socket_listen(socket, on_socket_change, self);
  bool is_flooded = ssh_session_is_flooded(self->session);
  if (is_flooded || (socket->end.code && !has_news)) {
    return op_fail(&self->op, FAIL_UNREACHABLE, self->reason, "%s: %s", self->what,
                   is_flooded ? ssh_session_failure(self->session) : socket->end.message);
  }
  if (has_news) on_socket_change(self);
  return STEP_WAIT;
}

static enum step work_step(struct op *op) {
  struct work *self = container_of(op, struct work, op);
  if (self->state == WORK_RETURNED) return after_work(self);
  if (self->state == WORK_READY) {
    self->state = WORK_RUNNING;
    op_hold(op);
    (void)uv_queue_work(op->driver->loop, &self->request, run_work, on_work_returned);
  }
  return STEP_WAIT;
}

static void work_abort(struct op *op) {
  struct work *self = container_of(op, struct work, op);
  if (self->state == WORK_RUNNING) (void)uv_cancel((uv_req_t *)&self->request);
  ssh_socket_ignore(self->session->socket);
}

struct op *ssh_session_run(struct ssh_session *session, ssh_work *function, void *context,
                           const char *reason, const char *what) {
  static const struct op_type type = {.name = "ssh.work", .step = work_step, .abort = work_abort};
  struct work *self = OP_NEW(session->socket->driver, &type, struct work);
  self->session = session;
  self->function = function;
  self->context = context;
  self->reason = reason;
  self->what = what;
  return &self->op;
}
