#pragma once

#include "egress/egress.h"
#include "link/link.h"
#include "target/machine.h"

/* Times count from a sandbox's last use. */
struct lifecycle {
  uint64_t idle_ms, stop_after_ms, max_job_ms, renew_ms, verify_ms;
  uint64_t expire_after_ms; /* 0 for never */
  size_t max_running, max_sandboxes, max_per_owner, spares;
  char stamp[SANDBOX_STAMP_BYTES];
};

OP_STATES(discovery_state, DISCOVERY_DUE, DISCOVERY_RUNNING, DISCOVERY_DONE, DISCOVERY_FAILED);

/* What the backend's `verify` has said of the present settings. Times are on the loop's clock. */
struct verification {
  struct op *running; /* or NULL */
  struct list waiters;
  uint64_t valid_until_ms, due_ms, delay_ms;
  struct error failure; /* of the last run */
};

enum { TARGET_BUCKETS = 251 };

struct machine {
  struct op op; /* held by each target and event */
  struct provider *provider;
  char *hello; /* the request that begins each link */
  struct lifecycle lifecycle;
  struct egress *egress;
  struct list targets;
  struct list buckets[TARGET_BUCKETS]; /* the same, by a hash of their keys */

  struct op *queue;  /* NULL on a shared machine, and once it is detached */
  struct pool *pool; /* the same, and if the kind has no spares */
  struct list shares;
  size_t queued;         /* targets */
  uint64_t claims, uses; /* so far, of all its targets */

  enum discovery_state discovery;
  bool doubts_listing; /* the one that is running may miss a sandbox */
  uint64_t retry_discovery_ms;
  struct list discovery_waiters;

  struct verification verification;

  void (*on_event)(void *, const cJSON *);
  void *owner;
};

/* One user's part in the running slots. Callers who name no user have one together, as "". */
struct share {
  struct list in_machine;
  char *user;
  bool has_priority; /* as of the user's last call */
  unsigned references;
  size_t held, asked; /* slots, and those of them that are asked to stop; counted by the queue */
};

/* A call's place in the queue. */
struct claim {
  struct share *share;
  uint64_t number, since_ms, wait_ms;
  bool never_creates;
  bool is_queued; /* it has had a round */
};

/* spares.c has a diagram. */
enum spare_state { SPARE_NOT, SPARE_STARTING, SPARE_READY, SPARE_TAKEN, SPARE_UNWANTED };

/* What a target can be asked for. */
enum target_request {
  REQUEST_LINK,
  REQUEST_LINK_IF_AWAKE,
  REQUEST_ROOM,  /* stop the sandbox, unless it is busy */
  REQUEST_HALT,  /* stop it even so */
  REQUEST_CLOSE, /* disconnect, and destroy the sandbox */
  REQUEST_COUNT,
};

/* DISCARD destroys a sandbox whose first open failed. EVICT stops one, to make room, and HALT one
 * that may be busy. RESUME resumes one beneath an open link that has stalled. */
OP_STATES(transition, TRANSITION_NONE, TRANSITION_OPEN, TRANSITION_DISCARD, TRANSITION_PAUSE,
          TRANSITION_STOP, TRANSITION_EVICT, TRANSITION_HALT, TRANSITION_RENEW, TRANSITION_RESUME,
          TRANSITION_RECONNECT, TRANSITION_DESTROY);

struct target_network {
  struct egress_meter *meter;      /* made on first use */
  uint64_t last_use, called_ms;    /* the target's at the last traffic, and its time */
  uint64_t lost_ms;                /* when its link last broke */
  uint64_t reconnect_ms, delay_ms; /* not before then, and how long that wait was */
};

/* An op that lives while there is a sandbox, a link or a caller. Each transition is a child op, so
 * only one runs at a time. */
struct target {
  struct op op; /* held by each call, request and link */
  struct machine *machine;
  struct list in_machine, in_bucket;
  struct list requests[REQUEST_COUNT];
  unsigned callers;

  struct link *link;       /* the one that takes new calls */
  struct list connections; /* that one, and older ones that are finishing their calls */

  char *own_hello; /* in place of the machine's, or NULL */
  unsigned hello_version;

  struct target_network network;

  enum transition transition;
  struct provider *provider; /* of the transition */
  struct error open_error;   /* until its callers have been told */

  struct sandbox sandbox;
  char *quota_owner;
  enum sandbox_state reported_state;
  bool is_admitted; /* it is opening, and counts against the quotas */
  bool is_unproven; /* it was just made and has never worked, so it holds nobody's files */
  bool is_stalled;
  bool is_ahead_of_listing; /* a transition has ended since the running listing began */
  uint64_t last_use;        /* its number among the machine's `uses` */
  uint64_t last_used_ms, reported_used_ms; /* wall clock, since they are stored */
  uint64_t renewed_ms, not_before_ms;

  enum spare_state spare;
  cJSON *greeting; /* of a spare's link, which JS hears of when a conversation has it */

  struct op *admission; /* while it is in the queue */
  uint64_t last_round;
  struct share *holder;  /* who woke it or, after that, last called it while it had no job */
  char *preempted_for;   /* the user who was waiting when it was last preempted */
  bool has_refused_room; /* since it last slept: it had a job, or failed to stop */
  bool is_preempted;     /* the request for room overrides its calls and jobs */
  bool is_stopping;      /* to make room, and past the point of refusing */
  bool is_paused_empty;  /* it said that it had no job, so a stop would end nothing */
  /* On the loop's clock. It is not asked for room before the first, nor preempted before the
   * second. */
  uint64_t kept_until_ms, failed_until_ms;
};

static inline bool machine_is_isolated(const struct machine *machine) {
  return machine->provider->backend->isolated;
}

static inline bool machine_is_listing(const struct machine *machine) {
  return machine->discovery == DISCOVERY_DUE || machine->discovery == DISCOVERY_RUNNING;
}

/* An op that waits in a list until someone settles it. */
struct waiter {
  struct op op;
  struct op *host;
  struct list node;
  struct claim claim; /* of a request for a link */
};

struct op *waiter_new(struct op *host, struct list *waiters);
/* With NULL or no error, they succeed. */
void waiters_settle(struct list *waiters, const struct error *outcome);

/* machine.c */
/* There may be a sandbox that no target knows. The next close or new sandbox lists them first, and
 * so does a timer. */
void machine_doubt_sandboxes(struct machine *);
/* Something has changed that the queue or the pool of spares may wait for. */
void machine_reconsider(struct machine *);

/* events.c */
void machine_emit(struct machine *, cJSON *event);
void target_emit(struct target *, const char *type, const char *key, cJSON *value);
/* Tells JS what to store about the sandbox. */
void target_report(struct target *);
/* The reverse: makes a target from what was stored. */
void target_restore(struct machine *, const cJSON *record);

/* discovery.c */
/* Lists the sandboxes by their labels, and gives each a target. Runs as the machine's child. */
struct op *discovery_new(struct machine *);
/* Waits for a listing that is running, or for a new one. */
struct op *machine_discover(struct machine *);

/* verify.c */
/* NULL if sandboxes may be used now. Otherwise await the op, and ask again if it succeeds. */
struct op *machine_verify(struct machine *);
/* For an edit, after which the waiters ask again, and for the machine's end. */
void machine_forget_verification(struct machine *);

/* target.c */
extern const struct error machine_closed;
uint64_t wall_clock_ms(void);
struct target *target_find_or_add(struct machine *, const char *conversation);
struct op *target_request(struct target *, enum target_request);
/* REQUEST_LINK for a user, whose share outlives the op. */
struct op *target_claim_link(struct target *, struct share *, const struct call_options *);
/* For a target without a sandbox: fails the calls that never create one. False if none is left. */
bool target_wants_sandbox(struct target *);
void target_touch(struct target *);
bool target_was_used_before(const struct target *, const struct target *other);
void target_forget_sandbox(struct target *);
/* `to` has no sandbox. Links stay where they are. */
void target_move_sandbox(struct target *from, struct target *to);
/* Whether it counts against `maxSandboxes`, and against `maxRunning` if it is occupying. */
bool target_takes_place(const struct target *);
/* Whether the sandbox takes up memory, or is about to. */
bool target_is_occupying(const struct target *);

/* connection.c */
extern const struct error sandbox_suspended;
/* Attaches, greets, and sets the target's link. */
struct op *target_connect(struct target *);
/* NULL unless calls can be sent now. */
struct link *target_link(struct target *);
/* Moves a spare's open link, and tells JS of it. */
void target_move_link(struct target *spare, struct target *to);
void target_retire_link(struct target *);
void target_disconnect(struct target *, const struct error *cause);

/* network.c */
/* As link_accept_streams() asks. */
struct call *target_accept_stream(struct target *);
/* When a link is due because a job may be cut off from its allowed hosts, or else UINT64_MAX. */
uint64_t target_reconnect_time(const struct target *);
/* The transition that mends this, if the sandbox is still running. */
struct op *target_reconnect(struct target *);

/* share.c */
/* Finds or adds it, and takes a reference. */
struct share *share_of(struct machine *, const char *user);
void share_release(struct share *);
void target_set_holder(struct target *, struct share *);

/* suspend.c */
/* Asks the runner. The reply has the number as `running`. */
struct op *link_count_jobs(struct link *, cJSON **reply);

/* queue.c */
void queue_start(struct machine *);

/* spares.c */
void pool_start(struct machine *);
struct op *pool_op(struct pool *);
/* Removes the spares. Without `refills`, none is made until a conversation needs a slot. */
void pool_empty(struct machine *, bool refills);
void pool_note_demand(struct machine *);
/* The longest unused of the paused sandboxes whose slot is of more use to a spare, or NULL. */
struct target *find_dormant(struct machine *);
bool spare_is_ready(struct target *);
void spare_remove(struct target *);
/* A rename that seemed to fail may have worked, and a conversation adopted the sandbox since. */
void spare_forget_if_bound(struct target *);
/* The spare, if it is too late for that: no conversation may adopt this sandbox then. */
struct target *spare_being_destroyed(struct machine *, const char *id);
/* Binds a ready spare and moves it to the target, or else destroys it and still succeeds. */
struct op *target_take_spare(struct target *, struct target *spare);

/* admit.c */
/* For the queue. Each ends the target's wait; `spare` may be NULL. */
void target_grant_slot(struct target *, struct share *, struct target *spare);
void target_leave_queue(struct target *);
/* Whether the stamp `allowed` has every privilege that `stamp` has. */
bool stamp_is_within(const char *stamp, const char *allowed);

/* replace.c */
/* Whether a rebuild is filling its sandbox. It counts against no quota. */
bool target_is_replacement(const struct target *);
/* Whether it has this key, or is a replacement for that conversation. */
bool target_serves(const struct target *, const char *key);
/* For a listing, in this order. A replacement that is in use gets its conversation's key. */
void sandboxes_sort_oldest_first(struct sandbox_list *);
void sandbox_resolve_key(struct machine *, struct sandbox *found);
/* Gives a target that has no sandbox its replacement's. NULL if there is none. */
struct op *target_inherit(struct target *);

/* Transitions. Each uses the target's provider, and reports what it changed. */
struct op *target_open(struct target *);
/* Sets `is_admitted`, unless the target had to leave the queue. It may come with a spare. */
struct op *target_admit(struct target *);
/* Leaves the sandbox as it is if it turns out to be busy. */
struct op *target_suspend(struct target *, enum sandbox_state goal);
/* Ends its calls and jobs, if need be, and puts it into its deepest sleep. */
struct op *target_halt(struct target *);

bool error_is_gone(const struct error *);
