/* One connection from a sandbox. It carries one request, so no host goes unchecked.
 *
 *   READ -> QUEUE -> RESOLVE -> DIAL -> RELAY -> LINGER
 *     |_______|_________|________|_________________^  refused or failed: a reply that says why
 *
 * If the op fails instead, the runner resets the client's connection, so that a download which was
 * cut short does not look whole. */
#include <string.h>

#include "egress/internal.h"

enum {
  CLIENT_TIMEOUT_MS = 10 * 1000, /* to send its request, or to read a refusal */
  QUEUE_POLL_MS = 20,
  RESOLVE_TIMEOUT_MS = 20 * 1000,
  DIAL_TIMEOUT_MS = 30 * 1000, /* for all addresses */
  ATTEMPT_TIMEOUT_MS = 5 * 1000,
};

/* Few clients show the body of a refusal, so the reason phrase has the cause. */
static const struct {
  int status;
  const char *phrase;
} refusals[] = {
    [CAUSE_REQUEST] = {400,
                       "The sandbox's proxy takes only well-formed CONNECT and http:// requests"},
    [CAUSE_PLAIN_HTTPS] = {501, "needs a client that sends CONNECT, such as curl or Python; "
                                "BusyBox wget cannot use https through a proxy"},
    [CAUSE_HOST] = {403, "is not among the sandbox's allowed hosts"},
    [CAUSE_ADDRESS] = {403, "has a private address, which the sandbox may not reach"},
    [CAUSE_CONNECTIONS] = {429, "was refused: the sandbox has too many connections"},
    [CAUSE_RATE] = {429, "was refused: the sandbox opens connections too fast"},
    [CAUSE_BYTES] = {429, "was refused: the sandbox has used up this hour's traffic"},
    [CAUSE_DNS] = {502, "could not be resolved"},
    [CAUSE_CONNECT] = {502, "did not answer"},
    [CAUSE_PROXY] = {502, "could not be reached through the bot's proxy"},
};

static struct proxy_stream *stream_of(struct op *op) {
  return container_of(op, struct proxy_stream, op);
}

static uint64_t now_ms(const struct proxy_stream *self) {
  return uv_now(self->op.driver->loop);
}

static const struct egress_limits *limits_of(const struct proxy_stream *self) {
  return &self->meter->egress->limits;
}

static enum step enter(struct proxy_stream *self, enum proxy_state state, uint64_t timeout_ms) {
  self->state = state;
  self->until_ms = now_ms(self) + timeout_ms;
  op_wake(&self->op);
  return STEP_WAIT;
}

static enum step reset(struct proxy_stream *self, const char *why) {
  return op_fail(&self->op, FAIL_CANCELLED, "", "relay a connection: %s", why);
}

static enum step wait_in_time(struct proxy_stream *self) {
  if (now_ms(self) >= self->until_ms) return reset(self, "it was idle for too long");
  op_wake_after(&self->op, self->until_ms - now_ms(self));
  return STEP_WAIT;
}

static void leave_server(struct proxy_stream *self) {
  relay_fini(&self->relay);
  if (self->is_admitted) meter_release(self->meter);
  self->is_admitted = false;
}

static void report(struct proxy_stream *self, enum cause cause) {
  bool has_address = cause == CAUSE_NONE || cause == CAUSE_ADDRESS;
  meter_report(self->meter, &self->request.destination, cause, has_address ? &self->address : NULL);
}

static enum step refuse(struct proxy_stream *self, enum cause cause) {
  const struct destination *to = &self->request.destination;
  report(self, cause);
  leave_server(self);
  struct buffer phrase = {0};
  bool is_ipv6 = strchr(to->host, ':');
  if (to->port) {
    buffer_printf(&phrase, "%s%s%s:%u ", is_ipv6 ? "[" : "", to->host, is_ipv6 ? "]" : "",
                  to->port);
  }
  buffer_append_string(&phrase, refusals[cause].phrase);
  buffer_printf(&self->call.input,
                "HTTP/1.1 %d %s\r\nContent-Type: text/plain\r\nContent-Length: %zu\r\n"
                "Connection: close\r\n\r\n%s\n",
                refusals[cause].status, phrase.data, phrase.length + 1, phrase.data);
  buffer_fini(&phrase);
  self->call.input_ended = true;
  call_flush(&self->call);
  return enter(self, PROXY_LINGER, CLIENT_TIMEOUT_MS);
}

static enum step read_request(struct proxy_stream *self) {
  struct buffer *bytes = &self->call.output;
  size_t length = head_measure(bytes->data, bytes->length, &self->scanned);
  if (length == 0) {
    if (bytes->length == 0 && self->call.output_ended) return reset(self, "it had no request");
    bool may_come = bytes->length < MAX_HEAD_BYTES && !self->call.output_ended;
    return may_come ? wait_in_time(self) : refuse(self, CAUSE_REQUEST);
  }
  proxy_request_parse(&self->request, bytes->data, length, &self->relay.to_server);
  buffer_consume(bytes, length);
  call_consume(&self->call, length);
  if (self->request.kind == PROXY_MALFORMED) return refuse(self, CAUSE_REQUEST);
  if (self->request.kind == PROXY_PLAIN_HTTPS) return refuse(self, CAUSE_PLAIN_HTTPS);
  if (!egress_allows_host(self->meter, &self->request.destination)) return refuse(self, CAUSE_HOST);
  return enter(self, PROXY_QUEUE, limits_of(self)->wait_ms);
}

/* Package managers open many connections at once, and few try again, so a burst waits. */
static enum step await_turn(struct proxy_stream *self) {
  const struct destination *to = &self->request.destination;
  enum cause cause = meter_admit(self->meter, to);
  if (cause == CAUSE_BYTES || (cause && now_ms(self) >= self->until_ms)) return refuse(self, cause);
  if (cause) {
    op_wake_after(&self->op, QUEUE_POLL_MS);
    return STEP_WAIT;
  }
  self->is_admitted = true;
  if (to->is_address) {
    self->found.count = address_parse(self->found.items, to->host);
    return enter(self, PROXY_RESOLVE, 0);
  }
  self->state = PROXY_RESOLVE;
  struct op *lookup =
      socket_resolve(egress_client(self->meter->egress, NULL), to->host, &self->found);
  op_set_deadline(lookup, RESOLVE_TIMEOUT_MS, FAIL_UNREACHABLE, "net.dns", "resolve the name");
  return op_try(&self->op, lookup);
}

/* Each address is checked in the step that dials it, and the name is not looked up again. IPv4 goes
 * first, since a broken IPv6 route often fails only by a timeout. Returns false if none is left. */
static bool dial_next(struct proxy_stream *self) {
  struct egress *egress = self->meter->egress;
  const struct destination *to = &self->request.destination;
  size_t count = self->found.count;
  while (self->tried < 2 * count && now_ms(self) < self->until_ms) {
    const struct address *address = &self->found.items[self->tried % count];
    bool wants_ipv4 = self->tried++ < count;
    if (address_is_ipv4(address) != wants_ipv4 || !egress_allows_address(egress, address)) continue;
    self->address = *address;
    self->state = PROXY_DIAL;
    struct op *dial =
        socket_connect(egress_client(egress, to), address, to->port, &self->relay.socket);
    op_set_deadline(dial, count > 1 ? ATTEMPT_TIMEOUT_MS : DIAL_TIMEOUT_MS, FAIL_UNREACHABLE,
                    "net.timeout", "connect");
    op_try(&self->op, dial);
    return true;
  }
  return false;
}

static enum step after_resolve(struct proxy_stream *self) {
  if (self->found.count == 0) return refuse(self, CAUSE_DNS);
  self->until_ms = now_ms(self) + DIAL_TIMEOUT_MS;
  self->address = self->found.items[0];
  return dial_next(self) ? STEP_WAIT : refuse(self, CAUSE_ADDRESS);
}

static enum step after_dial(struct proxy_stream *self) {
  if (!self->relay.socket) {
    const char *why = self->op.child_error.reason;
    bool is_proxy_fault = !strcmp(why, "net.proxy") || !strcmp(why, "net.untrusted") ||
                          !strcmp(why, "net.tls") || !strcmp(why, "net.bad-address");
    return dial_next(self) ? STEP_WAIT : refuse(self, is_proxy_fault ? CAUSE_PROXY : CAUSE_CONNECT);
  }
  report(self, CAUSE_NONE);
  self->relay.body = self->request.body;
  self->relay.awaits_head = self->request.kind == PROXY_HTTP;
  if (self->request.kind == PROXY_TUNNEL) {
    buffer_append_string(&self->call.input, "HTTP/1.1 200 Connection established\r\n\r\n");
    call_flush(&self->call);
  }
  return enter(self, PROXY_RELAY, limits_of(self)->idle_ms);
}

static enum step relay(struct proxy_stream *self) {
  size_t moved = 0;
  enum relay_result result = relay_step(&self->relay, &moved);
  if (!meter_count(self->meter, moved)) {
    report(self, CAUSE_BYTES);
    return reset(self, "the hour's bytes are spent");
  }
  if (moved) {
    self->until_ms = now_ms(self) + limits_of(self)->idle_ms;
    self->meter->owner.on_flow(self->meter->owner.op);
  }
  if (result == RELAY_OPEN) return wait_in_time(self);
  if (result == RELAY_SERVED) {
    leave_server(self);
    return enter(self, PROXY_LINGER, limits_of(self)->idle_ms);
  }
  if (!self->relay.awaits_head) return reset(self, "it broke");
  return refuse(self, self->relay.body.state == BODY_INVALID ? CAUSE_REQUEST : CAUSE_CONNECT);
}

/* The runner ends the stream when the client has all of the reply and has closed. */
static enum step linger(struct proxy_stream *self) {
  if (self->call.answered) return STEP_DONE;
  buffer_fini(&self->call.output);
  /* The rest of an upload is dropped, or the client might never get to read. */
  if (self->call.unconsumed) call_consume(&self->call, self->call.unconsumed);
  return wait_in_time(self);
}

static enum step stream_step(struct op *op) {
  struct proxy_stream *self = stream_of(op);
  /* Only the end of an upload may outlast its stream. */
  if (self->call.answered && !(self->call.input_ended && self->call.output_ended)) return STEP_DONE;
  switch (self->state) {
  case PROXY_READ: return read_request(self);
  case PROXY_QUEUE: return await_turn(self);
  case PROXY_RESOLVE: return after_resolve(self);
  case PROXY_DIAL: return after_dial(self);
  case PROXY_RELAY: return relay(self);
  case PROXY_LINGER: break;
  }
  return linger(self);
}

void proxy_stream_review(struct proxy_stream *self) {
  struct egress *egress = self->meter->egress;
  if (op_is_finished(&self->op)) return;
  if (!egress->rules) {
    reset(self, "the machine has no network");
    return;
  }
  if (self->state == PROXY_READ || self->state == PROXY_LINGER) return;
  enum cause cause = CAUSE_NONE;
  if (self->state >= PROXY_DIAL && !egress_allows_address(egress, &self->address)) {
    cause = CAUSE_ADDRESS;
  }
  if (!egress_allows_host(self->meter, &self->request.destination)) cause = CAUSE_HOST;
  if (!cause) return;
  report(self, cause);
  reset(self, "it is no longer allowed");
}

static void stream_abort(struct op *op) {
  struct proxy_stream *self = stream_of(op);
  list_remove(&self->in_egress);
  call_abandon(&self->call);
  leave_server(self);
}

static void stream_release(struct op *op) {
  struct proxy_stream *self = stream_of(op);
  relay_fini(&self->relay);
  call_fini(&self->call);
  op_release(self->meter->owner.op);
}

struct call *egress_accept(struct egress_meter *meter) {
  static const struct op_type type = {.name = "egress",
                                      .step = stream_step,
                                      .abort = stream_abort,
                                      .release = stream_release,
                                      OP_STATE(struct proxy_stream, state, proxy_state)};
  struct egress *egress = meter->egress;
  if (!egress->rules) return NULL;
  struct proxy_stream *self = OP_NEW(egress->driver, &type, struct proxy_stream);
  self->meter = meter;
  uint64_t idle_ms = egress->limits.idle_ms;
  self->until_ms = now_ms(self) + (idle_ms < CLIENT_TIMEOUT_MS ? idle_ms : CLIENT_TIMEOUT_MS);
  self->relay.call = &self->call;
  call_init(&self->call, &self->op, NULL);
  list_append(&egress->streams, &self->in_egress);
  op_hold(meter->owner.op);
  op_start(&self->op, NULL, NULL);
  return &self->call;
}
