#include "backends/ssh/dial.h"

#include <stdio.h>
#include <stdlib.h>

#include "core/memory.h"

enum {
  RESOLVE_TIMEOUT_MS = 15000,
  DIAL_TIMEOUT_MS = 30000,
  /* A silent address, such as IPv6 without a route, must not keep the others waiting for long. */
  EARLIER_ADDRESS_TIMEOUT_MS = 4000,
  LAST_ADDRESS_TIMEOUT_MS = 15000,
};

struct resolve {
  struct op op;
  const char *host;
  unsigned port;
  struct ssh_addresses *addresses;
  struct lookup *lookup;
};

/* A lookup cannot be interrupted, so it is apart from its op, which need not wait for it. */
struct lookup {
  uv_getaddrinfo_t request;
  struct driver *driver;
  struct resolve *owner;
};

static enum step fail_resolve(struct resolve *self, int status) {
  return op_fail(&self->op, FAIL_UNREACHABLE, "ssh.unknown-host", "resolve %s: %s", self->host,
                 uv_strerror(status));
}

static void on_resolved(uv_getaddrinfo_t *request, int status, struct addrinfo *found) {
  struct lookup *lookup = container_of(request, struct lookup, request);
  struct resolve *owner = lookup->owner;
  struct driver *driver = lookup->driver;
  free(lookup);
  if (owner) {
    owner->lookup = NULL;
    *owner->addresses = (struct ssh_addresses){.all = found, .current = found};
    if (!found) fail_resolve(owner, status);
    op_wake(&owner->op);
  } else {
    uv_freeaddrinfo(found);
  }
  driver_release(driver);
}

static enum step resolve_step(struct op *op) {
  struct resolve *self = container_of(op, struct resolve, op);
  if (self->addresses->all) return STEP_DONE;
  if (self->lookup) return STEP_WAIT;

  char port[sizeof "4294967295"];
  (void)snprintf(port, sizeof port, "%u", self->port);
  const struct addrinfo hints = {.ai_socktype = SOCK_STREAM};
  struct lookup *lookup = memory_alloc(sizeof *lookup);
  *lookup = (struct lookup){.driver = op->driver, .owner = self};
  int status =
      uv_getaddrinfo(op->driver->loop, &lookup->request, on_resolved, self->host, port, &hints);
  if (status < 0) {
    free(lookup);
    return fail_resolve(self, status);
  }
  self->lookup = lookup;
  driver_hold(op->driver);
  op_set_deadline(op, RESOLVE_TIMEOUT_MS, FAIL_UNREACHABLE, "ssh.unknown-host", "resolve the host");
  return STEP_WAIT;
}

static void resolve_abort(struct op *op) {
  struct resolve *self = container_of(op, struct resolve, op);
  if (!self->lookup) return;
  self->lookup->owner = NULL;
  (void)uv_cancel((uv_req_t *)&self->lookup->request);
}

struct op *ssh_resolve(struct driver *driver, const char *host, unsigned port,
                       struct ssh_addresses *addresses) {
  static const struct op_type type = {
      .name = "ssh.resolve", .step = resolve_step, .abort = resolve_abort};
  struct resolve *self = OP_NEW(driver, &type, struct resolve);
  self->host = host;
  self->port = port;
  self->addresses = addresses;
  return &self->op;
}

struct dial {
  struct op op;
  char *what;
  struct ssh_addresses *addresses;
  struct transport **result;
  bool started;
};

/* Connects to the current address of its dial. */
struct attempt {
  struct op op;
  struct dial *dial;
  struct transport *transport;
  bool has_outcome;
  int status;
};

static void on_connect(void *owner, int status) {
  struct attempt *self = owner;
  self->has_outcome = true;
  self->status = status;
  op_wake(&self->op);
}

static enum step attempt_step(struct op *op) {
  struct attempt *self = container_of(op, struct attempt, op);
  if (!self->transport) {
    const struct addrinfo *address = self->dial->addresses->current;
    op_set_deadline(op, address->ai_next ? EARLIER_ADDRESS_TIMEOUT_MS : LAST_ADDRESS_TIMEOUT_MS,
                    FAIL_UNREACHABLE, "ssh.unreachable", self->dial->what);
    self->transport = ssh_tcp_open(op->driver, address->ai_addr, on_connect, self);
  }
  if (!self->has_outcome) return STEP_WAIT;
  int status = self->status;
  if (status) {
    const char *reason = status == UV_ECONNREFUSED ? "ssh.port-closed" : "ssh.unreachable";
    return op_fail(op, FAIL_UNREACHABLE, reason, "%s: %s", self->dial->what, uv_strerror(status));
  }
  *self->dial->result = self->transport;
  self->transport = NULL;
  return STEP_DONE;
}

static void attempt_abort(struct op *op) {
  transport_close(container_of(op, struct attempt, op)->transport);
}

static enum step dial_step(struct op *op) {
  static const struct op_type type = {
      .name = "ssh.dial-address", .step = attempt_step, .abort = attempt_abort};
  struct dial *self = container_of(op, struct dial, op);
  if (self->started) {
    if (!op->child_error.code) return STEP_DONE;
    self->addresses->current = self->addresses->current->ai_next;
  } else {
    self->started = true;
    op_set_deadline(op, DIAL_TIMEOUT_MS, FAIL_UNREACHABLE, "ssh.unreachable", self->what);
  }
  struct attempt *attempt = OP_NEW(op->driver, &type, struct attempt);
  attempt->dial = self;
  bool last = !self->addresses->current->ai_next;
  return last ? op_await(op, &attempt->op) : op_try(op, &attempt->op);
}

static void dial_release(struct op *op) {
  free(container_of(op, struct dial, op)->what);
}

struct op *ssh_dial(struct driver *driver, const char *server, struct ssh_addresses *addresses,
                    struct transport **transport) {
  static const struct op_type type = {
      .name = "ssh.dial", .step = dial_step, .release = dial_release};
  struct dial *self = OP_NEW(driver, &type, struct dial);
  self->what = string_format("connect to %s", server);
  self->addresses = addresses;
  self->result = transport;
  return &self->op;
}
