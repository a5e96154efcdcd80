#pragma once

#include "link/link.h"
#include "wire/frame.h"

/* A call that the runner knows of. It outlives a call that was abandoned, until the runner's last
 * frame for it, so that every frame can be checked against what was granted. */
struct exchange {
  struct list in_lane, in_ready;
  uint32_t id;
  struct call *call;    /* NULL once abandoned */
  size_t output_credit; /* what the runner may still send */
  size_t input_in_flight;
  bool end_sent, end_received;
};

/* Calls, the addon's streams and the runner's each have their own places. */
struct lane {
  struct list queue; /* calls not yet sent */
  struct list exchanges;
  size_t count; /* of exchanges */
};

struct link {
  struct op op;
  struct transport *transport;
  struct transport_reader reader;
  struct frame_decoder decoder;
  struct buffer outgoing;

  size_t marker_matched, noise_bytes;
  bool greeted, retired, closed_on_purpose;

  struct lane calls, streams, runner_streams;
  struct list ready; /* exchanges that may have something to send, so idle ones cost nothing */
  uint32_t last_serial;
  size_t shared_in_flight, owed_shared_credit; /* of all streams' input, and of their output */

  uint64_t next_tick_ms, ticks;
  uint64_t ping_sent_ms;             /* 0 while no ping is being timed */
  uint64_t round_trip_ms;            /* the least seen */
  unsigned silent_ticks;             /* since anything last came */
  unsigned ticks_since_request;      /* 0 unless nothing has come since a request left */
  unsigned clogged_ticks;            /* for which cancelled calls have held every place */
  unsigned heartbeats, runner_opens; /* received during this tick */
  void (*on_stall)(void *);
  struct call *(*on_open)(void *); /* or NULL */
  void *owner;
};

/* Ends the link. Returns false, so that a frame handler can end with it. */
bool link_reject(struct link *, const char *what);
/* False while the transport is backed up, which a runner that lies about credit could cause. */
bool link_has_room(const struct link *);

/* Sends what queued calls and credit allow. */
void exchanges_pump(struct link *);
bool exchanges_receive(struct link *, const struct frame *);
/* Cancels every lane, and forgets what the runner still knows of. */
void exchanges_end(struct link *, const struct error *cause);

void lane_init(struct lane *);
/* Calls that the runner has seen fail with `cause`; the rest are handed back. */
void lane_cancel(struct lane *, const struct error *cause);
/* Whether anyone still waits for one of its exchanges. */
bool lane_is_wanted(const struct lane *);

void heartbeat_start(struct link *);
/* Does what is due, and sets the link's timer for the next time. */
void heartbeat_step(struct link *);
bool heartbeat_receive(struct link *, const struct frame *);
/* How many bytes one call may have in flight, in each direction. */
size_t heartbeat_window(const struct link *);
