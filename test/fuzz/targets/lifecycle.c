/* src/target/, with calls, streams, spares, closes, edits, reloads, time and the service's failures
 * in any order. Besides what support/world.c checks: a close that succeeds has destroyed what was
 * on record, a loss is told only if there was one, and once the service is well everything ends and
 * every sandbox but one spare is on record. */
#include "fuzz/support/loop.h"
#include "fuzz/support/world.h"

enum { IDLE_MS = 2000, MAX_CLOSERS = 8, HEALING_STEP_MS = 2000, HEALING_STEPS = 8 };
enum { RELISTING_MS = 61000 };

static const char SETTINGS[] =
    "{\"discover\":true,\"lifecycle\":{\"idleMs\":2000,\"stopAfterMs\":2000,\"maxJobMs\":4000,"
    "\"maxRunning\":2,\"maxSandboxes\":3,\"maxPerOwner\":2,\"spares\":1}}";

struct closer {
  bool is_waiting, covers[CONVERSATIONS];
  unsigned stored_ids[CONVERSATIONS];
};

static struct {
  struct driver *driver;
  cJSON *settings;
  struct machine *machine;
  struct closer closers[MAX_CLOSERS];
  size_t closer_count;
} run;

static void on_event(void *owner, const cJSON *event) {
  (void)owner;
  const char *type = json_string(event, "type", "");
  struct room *room = &world.rooms[json_string(event, "conversation", "0")[0] - '0'];
  if (strcmp(type, "lost") == 0) REQUIRE(room->may_be_lost);
  if (strcmp(type, "sandbox") != 0) return;
  const char *id = json_string(json_member(event, "record"), "id", "0");
  room->stored_id = (unsigned)strtoul(id, NULL, 10);
}

static void attach(void) {
  cJSON *records = cJSON_CreateArray();
  for (size_t i = 0; i < CONVERSATIONS; i++) {
    if (!world.rooms[i].stored_id) continue;
    char *text = string_format("{\"conversation\":\"%zu\",\"id\":\"%u\",\"state\":\"running\"}", i,
                               world.rooms[i].stored_id);
    cJSON_AddItemToArray(records, cJSON_Parse(text));
    free(text);
  }
  run.machine = machine_new(run.driver, NULL, run.settings, records, on_event, NULL);
  op_start(machine_op(run.machine), NULL, NULL);
  cJSON_Delete(records);
}

static void detach(void) {
  /* A destruction that is cut short leaves its record behind. */
  for (size_t i = 0; i < CONVERSATIONS; i++) {
    world.rooms[i].may_be_lost |= world.rooms[i].is_changing;
  }
  op_fail(machine_op(run.machine), FAIL_CANCELLED, "", "detached");
  loop_settle();
  REQUIRE(driver_load(run.driver) == 0);
}

static void on_call_done(struct op *op, void *owner) {
  struct call_record *call = owner;
  call->op = NULL;
  REQUIRE(op->error.code || call->is_answered);
  REQUIRE(op->error.code != FAIL_LIMIT || !call->runner ||
          strcmp(op->error.reason, "sandbox.preempted") == 0);
}

static void start_call(unsigned conversation, unsigned flags) {
  if (world.call_count == MAX_CALLS) return;
  struct call_record *call = &world.calls[world.call_count];
  struct call_options options = {.conversation = (char[]){(char)('0' + conversation), '\0'},
                                 .passive = flags & 1,
                                 .quota_owner = flags & 2 ? "user" : NULL,
                                 .user = flags & 16  ? "approver"
                                         : flags & 2 ? "user"
                                                     : NULL,
                                 .has_priority = flags & 16,
                                 .wait_ms = 3 * IDLE_MS,
                                 .is_stream = flags & 4,
                                 .keeps_awake = flags & 8};
  *call = (struct call_record){.room = &world.rooms[conversation],
                               .keeps_awake =
                                   !options.passive && (!options.is_stream || options.keeps_awake)};
  world.may_preempt |= options.has_priority;
  call->op =
      machine_call(run.machine, string_format("{\"call\":%zu}", world.call_count++), &options);
  machine_call_feed(call->op, NULL, 0);
  op_start(call->op, on_call_done, call);
}

static void on_closed(struct op *op, void *owner) {
  struct closer *closer = owner;
  closer->is_waiting = false;
  for (size_t i = 0; i < CONVERSATIONS; i++) {
    if (!closer->covers[i]) continue;
    world.rooms[i].closers--;
    REQUIRE(op->error.code || !world.rooms[i].id || world.rooms[i].id != closer->stored_ids[i]);
  }
}

/* CONVERSATIONS stands for all of them. */
static void start_close(unsigned conversation) {
  if (run.closer_count == MAX_CLOSERS) return;
  struct closer *closer = &run.closers[run.closer_count++];
  closer->is_waiting = true;
  for (size_t i = 0; i < CONVERSATIONS; i++) {
    closer->covers[i] = conversation == i || conversation == CONVERSATIONS;
    closer->stored_ids[i] = world.rooms[i].stored_id;
    world.rooms[i].closers += closer->covers[i];
  }
  const char key[] = {(char)('0' + conversation), '\0'};
  op_start(machine_close(run.machine, conversation < CONVERSATIONS ? key : NULL), on_closed,
           closer);
}

static void meddle(struct room *room, unsigned how) {
  if (how == 0) room->has_job = !room->has_job;
  if (how >= 1) world_cut_transports(room);
  if (how < 2 || !room->id) return;
  room->id = 0;
  room->has_files = false;
  room->may_be_lost = true;
}

static void end_call(unsigned number, bool cancels) {
  struct call_record *call = &world.calls[number];
  if (number >= world.call_count) return;
  if (!cancels) world_answer(call);
  if (cancels && call->op) op_fail(call->op, FAIL_CANCELLED, "", "cancelled");
}

static void serve_everything(void) {
  do loop_settle();
  while (world_deliver() || world_serve(0, FATE_DONE));
}

static void move(struct input *input) {
  static const uint64_t pauses_ms[] = {1, IDLE_MS / 2, IDLE_MS, RELISTING_MS};
  unsigned kind = input_below(input, 12), first = input_below(input, 256);
  unsigned conversation = first % CONVERSATIONS, rest = first / CONVERSATIONS;
  switch (kind) {
  case 0: start_call(conversation, rest); break;
  case 1: end_call(first % MAX_CALLS, first >= 128); break;
  case 2: world_serve(first % 4, FATE_DONE); break;
  case 3: world_serve(first % 4, (enum fate)(first / 4 % FATE_COUNT)); break;
  case 4: world_deliver(); break;
  case 5: serve_everything(); break;
  case 6: loop_advance(pauses_ms[first % COUNT_OF(pauses_ms)]); break;
  case 7: start_close(first % (CONVERSATIONS + 1)); break;
  case 8: meddle(&world.rooms[conversation], rest % 3); break;
  case 9: machine_configure(run.machine, run.settings); break;
  case 10: detach(), attach(); break;
  default: loop_settle(); break;
  }
}

static void heal(void) {
  for (int step = 0; step < HEALING_STEPS; step++) {
    serve_everything();
    for (size_t i = 0; i < world.call_count; i++) world_answer(&world.calls[i]);
    serve_everything();
    loop_advance(HEALING_STEP_MS);
  }
  for (size_t i = 0; i < world.call_count; i++) REQUIRE(!world.calls[i].op);
  for (size_t i = 0; i < run.closer_count; i++) REQUIRE(!run.closers[i].is_waiting);
  for (size_t i = 0; i < world.runner_count; i++) {
    REQUIRE(world.runners[i].peer.is_closed || world.runners[i].room->spare_key[0]);
  }

  for (int listing = 0; listing < 2; listing++) {
    loop_advance(RELISTING_MS);
    serve_everything();
  }
  size_t spares = 0;
  for (size_t i = CONVERSATIONS; i < ROOMS; i++) spares += world.rooms[i].id != 0;
  REQUIRE(spares <= 1);
  for (const struct room *room = world.rooms; room < world.rooms + CONVERSATIONS; room++) {
    REQUIRE(!room->id || room->stored_id);
  }
}

void fuzz(struct input input) {
  memset(&run, 0, sizeof run);
  run.driver = loop_open();
  run.settings = cJSON_Parse(SETTINGS);
  world_open();
  attach();
  while (input.length > 0) move(&input);
  heal();
  detach();
  loop_close();
  world_close();
  cJSON_Delete(run.settings);
}
