#include "fuzz/support/world.h"

#include <stdio.h>

struct world world;

enum action { ATTACH, LIST, CREATE, BIND, RESUME, PAUSE, STOP, DESTROY };

struct request {
  struct op op;
  struct list in_world;
  enum action action;
  struct sandbox *sandbox;
  struct room *room, *destination;
  struct transport **transport;
  bool *adopted;
};

static void say(struct runner *runner, enum frame_type type, uint32_t id, const char *text) {
  frame_encode(&runner->answers, &(struct frame){type, id, text, strlen(text)});
}

static bool on_frame(void *context, const struct frame *frame) {
  struct runner *runner = context;
  if (frame->type == FRAME_PING) say(runner, FRAME_PONG, 0, "");
  if (frame->type != FRAME_REQUEST && frame->type != FRAME_OPEN) return true;
  cJSON *request = cJSON_ParseWithLength(frame->payload, frame->length);
  uint64_t number = json_uint(request, "call", MAX_CALLS);
  cJSON_Delete(request);
  if (number == MAX_CALLS) { /* `hello` or `job.count` */
    say(runner, FRAME_REPLY, frame->id,
        runner->room->has_job ? "{\"running\":1}" : "{\"running\":0}");
    return true;
  }
  struct call_record *call = &world.calls[number];
  REQUIRE(!call->runner && call->room == runner->room);
  call->runner = runner;
  call->id = frame->id;
  runner->room->has_files = true;
  return true;
}

static void on_written(struct peer *peer, const char *bytes, size_t length) {
  struct runner *runner = container_of(peer, struct runner, peer);
  struct error error = {0};
  REQUIRE(frame_decode(&runner->decoder, bytes, length, on_frame, runner, &error));
}

void world_answer(struct call_record *call) {
  if (!call->runner || call->is_answered) return;
  call->is_answered = true;
  say(call->runner, FRAME_REPLY, call->id, "{}");
}

bool world_deliver(void) {
  bool has_delivered = false;
  for (struct runner *runner = world.runners; runner < world.runners + world.runner_count;
       runner++) {
    has_delivered |= runner->answers.length > 0;
    transport_deliver(&runner->peer.transport, runner->answers.data, runner->answers.length);
    buffer_fini(&runner->answers);
  }
  return has_delivered;
}

void world_cut_transports(struct room *room) {
  static const struct error cut = {FAIL_UNREACHABLE, "net.lost", "cut"};
  for (size_t i = 0; i < world.runner_count; i++) {
    if (world.runners[i].room == room) transport_end(&world.runners[i].peer.transport, &cut);
  }
}

static void attach_runner(struct request *self) {
  if (world.runner_count == MAX_RUNNERS) {
    op_fail(&self->op, FAIL_BACKEND, "", "no more runners");
    return;
  }
  struct runner *runner = &world.runners[world.runner_count++];
  *runner = (struct runner){.peer.on_written = on_written, .room = self->room};
  *self->transport = peer_init(&runner->peer);
  transport_deliver(*self->transport, WIRE_MARKER, strlen(WIRE_MARKER));
}

static void name_sandbox(struct sandbox *sandbox, const struct room *room) {
  (void)snprintf(sandbox->id, sizeof sandbox->id, "%u", room->id);
}

static void create_sandbox(struct request *self, enum fate fate) {
  struct room *room = self->room;
  bool existed = room->id != 0;
  if (!existed) room->id = ++world.last_id;
  if (!existed) room->state = SANDBOX_STOPPED;
  if (fate != FATE_DONE) return;
  *self->adopted = existed;
  name_sandbox(self->sandbox, room);
}

static void bind_sandbox(struct request *self) {
  struct room *from = self->room, *to = self->destination;
  REQUIRE(from->spare_key[0] && !from->has_files);
  if (to->id) {
    op_fail(&self->op, FAIL_BACKEND, "", "the name is taken");
    return;
  }
  to->id = from->id;
  to->state = from->state;
  from->id = 0;
  for (size_t i = 0; i < world.runner_count; i++) {
    if (world.runners[i].room == from) world.runners[i].room = to;
  }
}

/* A spare that seemed not to be bound may be in a conversation's room. It has no files there. */
static void destroy_spare(const struct request *self) {
  for (struct room *room = world.rooms; room < world.rooms + ROOMS; room++) {
    if (room->id != strtoul(self->sandbox->id, NULL, 10)) continue;
    REQUIRE(!room->has_files);
    room->id = 0;
    room->may_be_lost = true;
  }
}

static void act(struct request *self, enum fate fate) {
  struct room *room = self->room;
  if (self->action == LIST) return;
  if (self->action == CREATE) {
    create_sandbox(self, fate);
  } else if (self->action == DESTROY && room->spare_key[0]) {
    destroy_spare(self);
  } else if (strtoul(self->sandbox->id, NULL, 10) != room->id) {
    if (self->action != DESTROY) op_fail(&self->op, FAIL_NOT_FOUND, SANDBOX_GONE, "gone");
  } else if (self->action == DESTROY) {
    room->id = 0;
    room->has_files = room->has_job = false;
    room->may_be_lost |= fate != FATE_DONE;
  } else if (self->action == BIND) {
    bind_sandbox(self);
  } else if (self->action == ATTACH) {
    if (fate == FATE_DONE) attach_runner(self);
  } else if (self->action != PAUSE || room->state != SANDBOX_STOPPED) {
    static const enum sandbox_state goals[] = {
        [RESUME] = SANDBOX_RUNNING, [PAUSE] = SANDBOX_PAUSED, [STOP] = SANDBOX_STOPPED};
    room->state = goals[self->action];
  }
}

bool world_serve(unsigned position, enum fate fate) {
  if (list_is_empty(&world.requests)) return false;
  struct list *node = world.requests.next;
  for (; position > 0 && node->next != &world.requests; position--) node = node->next;
  list_remove(node);
  struct request *self = container_of(node, struct request, in_world);
  if (op_is_finished(&self->op)) return true;
  if (fate != FATE_REFUSED) act(self, fate);
  if (fate != FATE_DONE) op_fail(&self->op, FAIL_UNREACHABLE, "net.lost", "no reply");
  op_wake(&self->op);
  return true;
}

static enum step request_step(struct op *op) {
  return list_is_empty(&container_of(op, struct request, op)->in_world) ? STEP_DONE : STEP_WAIT;
}

static void request_abort(struct op *op) {
  struct request *self = container_of(op, struct request, op);
  list_remove(&self->in_world);
  if (self->room) self->room->is_changing = false;
}

/* A spare keeps its room for as long as others are unused or empty. */
static struct room *room_of(const char *key) {
  if (!strchr(key, '.')) return &world.rooms[key[0] - '0'];
  struct room *vacant = NULL;
  for (struct room *room = world.rooms + CONVERSATIONS; room < world.rooms + ROOMS; room++) {
    if (strcmp(room->spare_key, key) == 0) return room;
    if (!room->id && !room->is_changing && (!vacant || !room->spare_key[0])) vacant = room;
  }
  REQUIRE(vacant); /* or spares pile up */
  (void)snprintf(vacant->spare_key, sizeof vacant->spare_key, "%s", key);
  return vacant;
}

static struct request *ask(struct provider *provider, enum action action, struct sandbox *sandbox) {
  static const struct op_type type = {.step = request_step, .abort = request_abort};
  struct request *self = OP_NEW(provider->driver, &type, struct request);
  self->action = action;
  self->sandbox = sandbox;
  list_append(&world.requests, &self->in_world);
  if (!sandbox) return self;
  self->room = room_of(sandbox->conversation);
  REQUIRE(!self->room->is_changing && (action == CREATE) == !sandbox->id[0]);
  self->room->is_changing = true;
  return self;
}

static struct op *attach(struct provider *provider, struct sandbox *sandbox,
                         struct transport **transport) {
  struct request *self = ask(provider, ATTACH, sandbox);
  self->transport = transport;
  return &self->op;
}

/* As of now, so it may be stale when it is served. */
static struct op *list(struct provider *provider, struct sandbox_list *found) {
  for (size_t i = 0; i < ROOMS; i++) {
    if (!world.rooms[i].id) continue;
    struct sandbox *item = sandbox_list_add(found);
    memcpy(item->conversation, world.rooms[i].spare_key, sizeof item->conversation);
    if (i < CONVERSATIONS) item->conversation[0] = (char)('0' + i);
    item->state = world.rooms[i].state;
    name_sandbox(item, &world.rooms[i]);
  }
  return &ask(provider, LIST, NULL)->op;
}

static struct op *create(struct provider *provider, struct sandbox *sandbox, bool *adopted) {
  struct request *self = ask(provider, CREATE, sandbox);
  self->adopted = adopted;
  return &self->op;
}

static struct op *bind_spare(struct provider *provider, struct sandbox *sandbox, const char *key) {
  struct request *self = ask(provider, BIND, sandbox);
  self->destination = room_of(key);
  return &self->op;
}

static struct op *resume(struct provider *provider, struct sandbox *sandbox) {
  return &ask(provider, RESUME, sandbox)->op;
}

/* Never beneath a call that keeps the sandbox awake, unless for an approver. */
static struct op *suspend(struct provider *provider, enum action action, struct sandbox *sandbox) {
  struct request *self = ask(provider, action, sandbox);
  for (const struct call_record *call = world.calls; call < world.calls + world.call_count;
       call++) {
    bool is_running = call->op && !op_is_finished(call->op) && call->runner && !call->is_answered;
    REQUIRE(call->room != self->room || !call->keeps_awake || !is_running || world.may_preempt);
  }
  return &self->op;
}

static struct op *pause_sandbox(struct provider *provider, struct sandbox *sandbox) {
  return suspend(provider, PAUSE, sandbox);
}

static struct op *stop(struct provider *provider, struct sandbox *sandbox) {
  return suspend(provider, STOP, sandbox);
}

/* Files go only when someone has asked for that. */
static struct op *destroy(struct provider *provider, struct sandbox *sandbox) {
  struct request *self = ask(provider, DESTROY, sandbox);
  REQUIRE(!self->room->has_files || self->room->closers > 0);
  return &self->op;
}

const struct backend *__wrap_backend_find(const char *name) {
  static const struct backend backend = {
      .isolated = true,
      .attach = attach,
      .list = list,
      .create = create,
      .bind = bind_spare,
      .resume = resume,
      .pause = pause_sandbox,
      .stop = stop,
      .destroy = destroy,
  };
  (void)name;
  return &backend;
}

void world_open(void) {
  memset(world.rooms, 0, sizeof world.rooms);
  world.runner_count = world.call_count = world.last_id = 0;
  world.may_preempt = false;
  list_init(&world.requests);
}

void world_close(void) {
  for (size_t i = 0; i < world.runner_count; i++) {
    REQUIRE(world.runners[i].peer.is_closed);
    frame_decoder_fini(&world.runners[i].decoder);
    buffer_fini(&world.runners[i].answers);
  }
}
