/* A target's links: making one, and knowing which takes new calls. */
#include <stdlib.h>

#include "core/memory.h"
#include "target/internal.h"

enum { HELLO_TIMEOUT_MS = 30 * 1000 };

const struct error sandbox_suspended = {FAIL_UNREACHABLE, "sandbox.suspended",
                                        "the sandbox is suspended"};

struct connection {
  struct list in_target;
  struct target *target;
  struct link *link;
};

static void forget_link(struct target *target) {
  if (!target->link) return;
  target->link = NULL;
  target_emit(target, "link", NULL, NULL);
  if (target->spare != SPARE_NOT) machine_reconsider(target->machine);
}

static void on_link_done(struct op *op, void *owner) {
  (void)op;
  struct connection *connection = owner;
  struct target *target = connection->target;
  if (target->link == connection->link) {
    target->network.lost_ms = wall_clock_ms();
    forget_link(target);
  }
  list_remove(&connection->in_target);
  free(connection);
  op_release(&target->op);
}

static void on_link_stall(void *owner) {
  struct target *target = ((struct connection *)owner)->target;
  target->is_stalled = true;
  op_wake(&target->op);
}

static struct call *on_runner_stream(void *owner) {
  return target_accept_stream(((struct connection *)owner)->target);
}

static struct link *start_link(struct target *target, struct transport *transport) {
  struct connection *connection = memory_alloc(sizeof *connection);
  connection->target = target;
  connection->link = link_new(target->op.driver, transport, on_link_stall, connection);
  list_append(&target->connections, &connection->in_target);
  op_hold(&target->op);
  link_accept_streams(connection->link, on_runner_stream);
  op_start(link_op(connection->link), on_link_done, connection);
  return connection->link;
}

struct link *target_link(struct target *target) {
  return target->link && !op_is_finished(link_op(target->link)) ? target->link : NULL;
}

void target_move_link(struct target *spare, struct target *to) {
  while (!list_is_empty(&spare->connections)) {
    struct list *node = list_shift(&spare->connections);
    container_of(node, struct connection, in_target)->target = to;
    list_append(&to->connections, node);
    op_hold(&to->op);
    op_release(&spare->op);
  }
  to->link = spare->link;
  target_emit(to, "link", "facts", spare->greeting);
  spare->link = NULL;
  spare->greeting = NULL;
}

void target_retire_link(struct target *target) {
  if (target->link) link_retire(target->link);
  forget_link(target);
}

void target_disconnect(struct target *target, const struct error *cause) {
  list_for_each (node, &target->connections) {
    link_close(container_of(node, struct connection, in_target)->link, cause);
  }
  forget_link(target);
}

OP_STATES(connecting_state, CONNECT_NEW, CONNECT_ATTACH, CONNECT_HELLO);

struct connecting {
  struct op op;
  struct target *target;
  enum connecting_state state;
  struct transport *transport;
  struct link *link; /* held */
  cJSON *facts;
  unsigned hello_version;
};

static enum step greet(struct connecting *self) {
  struct target *target = self->target;
  self->link = start_link(target, self->transport);
  self->transport = NULL;
  op_hold(link_op(self->link));
  provider_report_step(target->provider, "workspace", NULL);
  const char *hello = target->own_hello ? target->own_hello : target->machine->hello;
  self->hello_version = target->hello_version;
  return op_await(&self->op, link_query(self->link, hello, HELLO_TIMEOUT_MS, &self->facts));
}

static enum step connecting_step(struct op *op) {
  struct connecting *self = container_of(op, struct connecting, op);
  struct target *target = self->target;
  struct provider *provider = target->provider;
  /* After an edit, whoever still waits asks again and gets the new settings. */
  if (provider != target->machine->provider) return STEP_DONE;
  switch (self->state++) {
  case CONNECT_NEW: {
    struct sandbox *sandbox = provider->backend->isolated ? &target->sandbox : NULL;
    return op_await(op, provider->backend->attach(provider, sandbox, &self->transport));
  }
  case CONNECT_ATTACH: return greet(self);
  case CONNECT_HELLO: break;
  }
  if (self->hello_version != target->hello_version) return STEP_DONE;
  target->link = self->link;
  /* Here, since an open is only one of the ways to a `resume`. */
  if (target->sandbox.has_restarted && !target->is_unproven)
    target_emit(target, "restarted", NULL, NULL);
  target->sandbox.has_restarted = target->is_unproven = false;
  if (target->spare == SPARE_NOT) {
    target_emit(target, "link", "facts", self->facts);
  } else {
    cJSON_Delete(target->greeting);
    target->greeting = self->facts;
  }
  self->facts = NULL;
  return STEP_DONE;
}

static void connecting_release(struct op *op) {
  struct connecting *self = container_of(op, struct connecting, op);
  transport_close(self->transport);
  cJSON_Delete(self->facts);
  if (!self->link) return;
  static const struct error unused = {FAIL_CANCELLED, "", "the link was not put to use"};
  if (self->link != self->target->link) link_close(self->link, &unused);
  op_release(link_op(self->link));
}

struct op *target_connect(struct target *target) {
  static const struct op_type type = {.name = "target.connect",
                                      .step = connecting_step,
                                      .release = connecting_release,
                                      OP_STATE(struct connecting, state, connecting_state)};
  struct connecting *self = OP_NEW(target->op.driver, &type, struct connecting);
  self->target = target;
  return &self->op;
}
