/* A machine: its settings, and its targets, one if it is shared or else one for each conversation.
 * This is all that the binding uses. docs/sandboxes.md has the lifecycle's rules. */
#pragma once

#include "backends/backend.h"
#include "link/call.h"

struct machine;

/* A machine is an op that runs until it is cancelled, which detaches it: links close, and sandboxes
 * live on. `settings` and `sandboxes` (the stored ones) are as in js/service/addon-settings.js and
 * js/store/sandboxes.js. Events are delivered from the driver, in order, and before the op's
 * `on_done`. NULL for an unknown kind. */
struct machine *machine_new(struct driver *, const struct runner_images *, const cJSON *settings,
                            const cJSON *sandboxes, void (*on_event)(void *owner, const cJSON *),
                            void *owner);
struct op *machine_op(struct machine *);
struct machine *machine_of(struct op *);

/* The rest need a machine that has not finished. */

/* The kind stays. Calls in flight finish under the old settings, and the next has the new. */
void machine_configure(struct machine *, const cJSON *settings);
/* Replaces the rules of egress/egress.h. No link or sandbox changes. */
void machine_set_egress(struct machine *, const cJSON *rules);
/* Gets what a new sandbox will need. */
struct op *machine_prepare(struct machine *);
/* Puts a sandbox into its deepest sleep now, unless it has a call or a job. */
struct op *machine_stop(struct machine *, const char *conversation);
/* The same, whatever it is doing. */
struct op *machine_halt(struct machine *, const char *conversation);
/* Gives the number of bytes that a sandbox stores, from the driver, before the op succeeds. */
struct op *machine_measure(struct machine *, const char *sandbox_id,
                           void (*on_result)(void *owner, const cJSON *bytes), void *owner);
/* Disconnects, and destroys one conversation's sandbox, or with NULL all of them. */
struct op *machine_close(struct machine *, const char *conversation);
/* Destroys a conversation's sandbox, and moves the one with the replacement's `key` into its place,
 * with that `owner` and `lastUsedAt`. Does nothing if no sandbox has the key, as after a success.
 */
struct op *machine_replace(struct machine *, const cJSON *replacement);
/* Gives one conversation's next links another `hello`, or with NULL the machine's again. */
void machine_set_hello(struct machine *, const char *conversation, const char *hello);

struct call_options {
  const char *conversation;
  const char *quota_owner; /* or NULL */
  const char *user;        /* whose share of the running slots it uses, or NULL */
  bool has_priority;       /* the user gets a slot even if others must lose theirs */
  uint64_t wait_ms;        /* for a slot */
  bool passive;            /* neither wakes a sandbox nor keeps it awake */
  bool is_stream;          /* keeps a sandbox awake only while bytes flow, unless `keeps_awake` */
  bool keeps_awake;
  bool never_creates;  /* wakes a sandbox, but fails with SANDBOX_GONE where there is none */
  bool is_rebuild;     /* it may use a sandbox that has more privileges than the machine gives */
  uint64_t timeout_ms; /* from when the target is open; 0 for none */
  bool is_transfer;    /* the time runs only while the runner is awaited, anew at each chunk */

  /* Both run from the driver, with `owner`. Output counts as unconsumed until it is consumed. */
  void (*on_output)(void *owner, const char *bytes, size_t length);
  void (*on_drain)(void *owner);
  void *owner;
};

/* Opens the target if need be, and makes the call. It takes `request`; NULL only opens. */
struct op *machine_call(struct machine *, char *request, const struct call_options *);
/* Adds input, or with NULL ends it. After false, wait for `on_drain` before adding more. */
bool machine_call_feed(struct op *, const char *bytes, size_t length);
void machine_call_consume(struct op *, size_t bytes);
/* The runner's JSON, for the op's `on_done`; NULL if there was none. */
const char *machine_call_reply(struct op *);
