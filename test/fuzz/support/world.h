/* A sandbox service with runners in it, as the only backend. It does nothing until it is told to,
 * and checks what src/target/ asks of it. Conversations are named "0", "1" and so on. The
 * rooms after theirs are for spares. */
#pragma once

#include "fuzz/support/fuzz.h"
#include "fuzz/support/peer.h"
#include "target/machine.h"
#include "wire/frame.h"

enum { CONVERSATIONS = 3, ROOMS = 64, MAX_CALLS = 24, MAX_RUNNERS = 256 };

struct room {
  unsigned id; /* of its sandbox; 0 while there is none */
  char spare_key[CONVERSATION_KEY_BYTES];
  enum sandbox_state state;
  bool has_files, has_job, is_changing;
  unsigned closers;   /* who have asked for its end, and wait */
  bool may_be_lost;   /* it went without the bot's knowledge */
  unsigned stored_id; /* as the machine's events have it */
};

struct runner {
  struct peer peer;
  struct room *room;
  struct frame_decoder decoder;
  struct buffer answers;
};

/* A call's request is {"call":N}. */
struct call_record {
  struct op *op; /* NULL once it has ended */
  struct room *room;
  bool keeps_awake, is_answered;
  struct runner *runner; /* that got the request */
  uint32_t id;
};

extern struct world {
  struct room rooms[ROOMS];
  struct runner runners[MAX_RUNNERS];
  struct call_record calls[MAX_CALLS];
  size_t runner_count, call_count;
  struct list requests;
  unsigned last_id;
  bool may_preempt; /* an approver has called */
} world;

void world_open(void);
/* Requires that every transport has been closed. */
void world_close(void);

enum fate { FATE_DONE, FATE_REFUSED, FATE_REPLY_LOST, FATE_COUNT };
/* Ends the backend op that is this far back in the queue. False if there is none. */
bool world_serve(unsigned position, enum fate);
void world_answer(struct call_record *);
/* Delivers what runners have to say. False if that was nothing. */
bool world_deliver(void);
void world_cut_transports(struct room *);
