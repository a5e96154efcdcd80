#pragma once

#include "egress/egress.h"
#include "link/link.h"
#include "target/machine.h"

/* Times count from a sandbox's last use. */
struct lifecycle {
  uint64_t idle_ms, stop_after_ms, max_job_ms, renew_ms;
  uint64_t expire_after_ms; /* 0 for never */
  size_t max_running, max_sandboxes, max_per_owner;
  char stamp[SANDBOX_STAMP_BYTES];
};

OP_STATES(discovery_state, DISCOVERY_DUE, DISCOVERY_RUNNING, DISCOVERY_DONE, DISCOVERY_FAILED);

struct machine {
  struct op op; /* held by each target and event */
  struct provider *provider;
  char *hello; /* the request that begins each link */
  struct lifecycle lifecycle;
  struct egress *egress;
  struct list targets;
  uint64_t last_search; /* numbers the searches for a sandbox to stop */

  enum discovery_state discovery;
  bool doubts_listing; /* the one that is running may miss a sandbox */
  uint64_t retry_discovery_ms;
  struct list discovery_waiters;

  void (*on_event)(void *, const cJSON *);
  void *owner;
};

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
  uint64_t uses, called_ms;        /* the target's `uses` at the last traffic, and their time */
  uint64_t reconnect_ms, delay_ms; /* not before then, and how long that wait was */
};

/* An op that lives while there is a sandbox, a link or a caller. Each transition is a child op, so
 * only one runs at a time. */
struct target {
  struct op op; /* held by each call, request and link */
  struct machine *machine;
  struct list in_machine;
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
  bool is_admitted; /* it is opening, and counts against the quotas */
  bool is_unproven; /* it was just made and has never worked, so it holds nobody's files */
  bool is_stalled;
  bool is_ahead_of_listing; /* a transition has ended since the running listing began */
  uint64_t uses, spared_in_search;
  uint64_t last_used_ms, reported_used_ms; /* wall clock, since they are stored */
  uint64_t renewed_ms, not_before_ms;
};

static inline bool machine_is_isolated(const struct machine *machine) {
  return machine->provider->backend->isolated;
}

/* An op that waits in a list until someone settles it. */
struct op *waiter_new(struct op *host, struct list *waiters);
/* With NULL or no error, they succeed. */
void waiters_settle(struct list *waiters, const struct error *outcome);

/* machine.c */
/* There may be a sandbox that no target knows. The next close or new sandbox lists them first, and
 * so does a timer. */
void machine_doubt_sandboxes(struct machine *);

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

/* target.c */
uint64_t wall_clock_ms(void);
struct target *target_find_or_add(struct machine *, const char *conversation);
struct op *target_request(struct target *, enum target_request);
void target_touch(struct target *);
void target_forget_sandbox(struct target *);
/* Whether the sandbox takes up memory, or is about to. */
bool target_is_occupying(const struct target *);

/* connection.c */
extern const struct error sandbox_suspended;
/* Attaches, greets, and sets the target's link. */
struct op *target_connect(struct target *);
/* NULL unless calls can be sent now. */
struct link *target_link(struct target *);
void target_retire_link(struct target *);
void target_disconnect(struct target *, const struct error *cause);

/* network.c */
/* As link_accept_streams() asks. */
struct call *target_accept_stream(struct target *);
/* Whether a job in it may be cut off from its allowed hosts for want of a link. */
bool target_lacks_network(struct target *);
/* The transition that mends this, if the sandbox is still running. */
struct op *target_reconnect(struct target *);

/* admit.c */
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
struct op *target_admit(struct target *);
/* Leaves the sandbox as it is if it turns out to be busy. */
struct op *target_suspend(struct target *, enum sandbox_state goal);
/* Ends its calls and jobs, if need be, and puts it into its deepest sleep. */
struct op *target_halt(struct target *);

bool error_is_gone(const struct error *);
