/* An op is one asynchronous job: a struct that embeds `struct op`, and a step function. The driver
 * alone decides when it runs and when it is freed.
 *
 * Callbacks from libuv or a library only store their result and call op_wake(). The driver steps
 * woken ops later, from its own idle handle, so nothing completes inline. */
#pragma once

#include <stdint.h>
#include <uv.h>

#include "core/error.h"
#include "core/list.h"

struct op;

/* One for each Node environment. */
struct driver {
  uv_loop_t *loop;
  bool closing; /* every op is cancelled, and new ones are as they start */

  /* Private. */
  uv_idle_t idle;
  struct list ops, woken;
  size_t op_count, holds;
  uint32_t last_op_id;
  struct tracer *tracer;
  void (*on_closed)(struct driver *);
};

void driver_init(struct driver *, uv_loop_t *);
/* Cancels every op. `on_closed` runs once they and all holds are gone, and may free the driver. */
void driver_close(struct driver *, void (*on_closed)(struct driver *));
/* A handle that no op owns, such as a transport's, holds the driver until its close callback. */
void driver_hold(struct driver *);
void driver_release(struct driver *);
/* Live ops and holds: 0 when nothing has been left behind. */
size_t driver_load(const struct driver *);

enum step { STEP_WAIT, STEP_DONE };

/* Declares `enum name`, with no explicit values, and keeps its constants' names for the trace. */
#define OP_STATES(name, ...)                                                                       \
  enum name { __VA_ARGS__ };                                                                       \
  static const char name##_names[] = #__VA_ARGS__
/* In an op_type: the trace follows this member of the op's struct, which is an `enum name`. */
#define OP_STATE(self, member, name)                                                               \
  .state_names = name##_names, .state_offset = offsetof(self, member)

struct op_type {
  const char *name; /* in the trace, such as "ssh.login" */
  /* Never blocks. It runs once at the start and again after each wake, which may be spurious; but
   * not while a child runs, and never once the op has an error. */
  enum step (*step)(struct op *);
  /* Optional. Runs once when the op has finished, however it did, even if never stepped: close
   * handles, cancel requests and leave queues here, so that the remaining holds go away. */
  void (*abort)(struct op *);
  /* Optional. Frees what the op owns, after `on_done`. The driver then frees the struct. */
  void (*release)(struct op *);
  /* Optional; set by OP_STATE. */
  const char *state_names;
  size_t state_offset;
};

struct op {
  struct driver *driver;
  struct error error;
  struct error child_error; /* of the last op_try() */

  /* Private. */
  const struct op_type *type;
  struct list in_driver, in_woken;
  struct op *parent, *child;
  void (*on_done)(struct op *, void *owner);
  void *owner;
  uint32_t id;
  unsigned holds, traced_state;
  bool has_run, finished, aborted;
  uv_timer_t *timer;
  struct error timeout;
};

/* Allocates a zeroed struct whose first member is `struct op op`. Nothing runs until it is started
 * or awaited, and it must be. */
void *op_new(struct driver *, const struct op_type *, size_t size);
#define OP_NEW(driver, type, self) ((self *)op_new((driver), (type), sizeof(self)))

/* `on_done`, if any, runs exactly once, when the op has finished and nothing holds it. */
void op_start(struct op *, void (*on_done)(struct op *, void *owner), void *owner);
void op_wake(struct op *);

/* Starts a child; the op is stepped again when it has completed, and fails if it failed. Cancelling
 * the op cancels the child. The op outlives it, so the child may write results into the op. */
enum step op_await(struct op *, struct op *child);
/* The same, but the child's failure is left in `child_error` for the next step. */
enum step op_try(struct op *, struct op *child);

/* Whatever may still point at the op (a request, a handle until its close callback) holds it. */
void op_hold(struct op *);
/* Also wakes the op. */
void op_release(struct op *);

/* Finishes the op with this error, unless it has finished, and frees nothing. Safe anywhere. */
void op_cancel(struct op *, const struct error *cause);
/* For a step function: `return op_fail(...)`. Safe in callbacks too. `reason` may be "". */
enum step op_fail(struct op *, enum error_code, const char *reason, const char *format, ...)
    PRINTF_LIKE(4, 5);
bool op_is_finished(const struct op *);

/* Fails the op with "<what>: no answer within N s" unless it finishes first. A later call replaces
 * the deadline, and 0 removes it. */
void op_set_deadline(struct op *, uint64_t timeout_ms, enum error_code, const char *reason,
                     const char *what);

/* Wakes the op later. It has one timer, so this and op_set_deadline() replace each other. */
void op_wake_after(struct op *, uint64_t delay_ms);

/* An op that does nothing for a while. */
struct op *op_sleep(struct driver *, uint64_t duration_ms);

/* Until it is cancelled, this op tells how every other starts, changes state and ends. `on_line`
 * runs in its step. A line has no control character, and no text but names and error messages. A
 * new tracer takes over from the old one. */
struct op *op_trace(struct driver *, void (*on_line)(void *owner, const char *), void *owner);
