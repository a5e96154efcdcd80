#include "core/async/op.h"

#include <assert.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "core/buffer.h"
#include "core/memory.h"

/* Ops may wake each other without end; I/O gets its turn after this many steps. */
enum { STEPS_PER_TURN = 256 };

static const struct error shutting_down = {FAIL_CANCELLED, "", "the bot is shutting down"};

struct tracer {
  struct op op;
  struct buffer lines; /* each ends with a NUL */
  void (*on_line)(void *owner, const char *);
  void *owner;
};

PRINTF_LIKE(2, 3) static void trace(const struct op *op, const char *format, ...) {
  struct tracer *tracer = op->driver->tracer;
  if (!tracer) return;
  struct buffer *lines = &tracer->lines;
  size_t start = lines->length;
  buffer_printf(lines, "%s#%" PRIu32 " ", op->type->name, op->id);
  va_list arguments;
  va_start(arguments, format);
  buffer_vprintf(lines, format, arguments);
  va_end(arguments);
  for (size_t at = start; at < lines->length; at++) { /* a message may quote a peer */
    if ((unsigned char)lines->data[at] < ' ') lines->data[at] = ' ';
  }
  buffer_append(lines, "", 1);
  op_wake(&tracer->op);
}

static void trace_start(const struct op *op) {
  if (op->parent) {
    trace(op, "started by %s#%" PRIu32, op->parent->type->name, op->parent->id);
  } else {
    trace(op, "started");
  }
}

static void trace_state(struct op *op) {
  const char *name = op->type->state_names;
  if (!name) return;
  unsigned state;
  memcpy(&state, (const char *)op + op->type->state_offset, sizeof state);
  if (state == op->traced_state) return;
  op->traced_state = state;
  for (; state > 0; state--) name += strcspn(name, ",") + strspn(name + strcspn(name, ","), ", ");
  trace(op, "%.*s", (int)strcspn(name, ", "), name);
}

static void trace_end(const struct op *op) {
  const struct error *error = &op->error;
  if (error->code) {
    trace(op, "failed with %s [%s] %s", error_code_name(error->code), error->reason,
          error->message);
  } else {
    trace(op, "done");
  }
}

static void on_idle_closed(uv_handle_t *handle) {
  struct driver *driver = handle->data;
  driver->on_closed(driver);
}

static void close_if_drained(struct driver *driver) {
  uv_handle_t *idle = (uv_handle_t *)&driver->idle;
  if (!driver->closing || driver->op_count || driver->holds || uv_is_closing(idle)) return;
  uv_close(idle, on_idle_closed);
}

static void on_timer_closed(uv_handle_t *timer) {
  struct driver *driver = timer->data;
  free(timer);
  driver_release(driver);
}

static void wind_down(struct op *op) {
  op->aborted = true;
  if (op->timer) {
    op->timer->data = op->driver;
    uv_close((uv_handle_t *)op->timer, on_timer_closed);
    op->timer = NULL;
  }
  if (op->child) {
    assert(op->error.code);
    op_cancel(op->child, &op->error);
  }
  if (op->type->abort) op->type->abort(op);
}

static void complete(struct op *op) {
  struct driver *driver = op->driver;
  list_remove(&op->in_driver);
  if (driver->tracer) trace_end(op);
  if (op->on_done) op->on_done(op, op->owner);
  if (op->type->release) op->type->release(op);
  list_remove(&op->in_woken);
  free(op);
  driver->op_count--;
  close_if_drained(driver);
}

static void run(struct op *op) {
  if (op->driver->tracer && !op->has_run) trace_start(op);
  op->has_run = true;
  if (!op_is_finished(op) && !op->child && op->type->step(op) == STEP_DONE) op->finished = true;
  if (op->driver->tracer) trace_state(op);
  if (!op_is_finished(op)) return;
  if (!op->aborted) wind_down(op);
  if (op->holds == 0) complete(op);
}

static void on_idle(uv_idle_t *idle) {
  struct driver *driver = idle->data;
  for (int steps = 0; steps < STEPS_PER_TURN && !list_is_empty(&driver->woken); steps++) {
    run(container_of(list_shift(&driver->woken), struct op, in_woken));
  }
  if (list_is_empty(&driver->woken)) uv_idle_stop(idle);
}

void driver_init(struct driver *driver, uv_loop_t *loop) {
  *driver = (struct driver){.loop = loop};
  list_init(&driver->ops);
  list_init(&driver->woken);
  uv_idle_init(loop, &driver->idle);
  driver->idle.data = driver;
}

void driver_close(struct driver *driver, void (*on_closed)(struct driver *)) {
  driver->closing = true;
  driver->on_closed = on_closed;
  list_for_each (node, &driver->ops) {
    op_cancel(container_of(node, struct op, in_driver), &shutting_down);
  }
  close_if_drained(driver);
}

void driver_hold(struct driver *driver) {
  driver->holds++;
}

void driver_release(struct driver *driver) {
  assert(driver->holds > 0);
  driver->holds--;
  close_if_drained(driver);
}

size_t driver_load(const struct driver *driver) {
  return driver->op_count + driver->holds;
}

void *op_new(struct driver *driver, const struct op_type *type, size_t size) {
  struct op *op = memory_alloc(size);
  op->driver = driver;
  op->type = type;
  op->id = ++driver->last_op_id;
  list_init(&op->in_woken);
  list_append(&driver->ops, &op->in_driver);
  driver->op_count++;
  return op;
}

void op_start(struct op *op, void (*on_done)(struct op *, void *owner), void *owner) {
  op->on_done = on_done;
  op->owner = owner;
  if (op->driver->closing) op_cancel(op, &shutting_down);
  op_wake(op);
}

void op_wake(struct op *op) {
  if (!list_is_empty(&op->in_woken)) return;
  list_append(&op->driver->woken, &op->in_woken);
  uv_idle_start(&op->driver->idle, on_idle);
}

static void on_tried_child_done(struct op *child, void *owner) {
  struct op *parent = owner;
  parent->child = NULL;
  parent->child_error = child->error;
  op_release(parent);
}

static void on_awaited_child_done(struct op *child, void *owner) {
  if (child->error.code) op_cancel(owner, &child->error);
  on_tried_child_done(child, owner);
}

static enum step start_child(struct op *op, struct op *child,
                             void (*on_done)(struct op *, void *)) {
  assert(!op->child);
  op->child = child;
  child->parent = op;
  op_hold(op);
  op_start(child, on_done, op);
  return STEP_WAIT;
}

enum step op_await(struct op *op, struct op *child) {
  return start_child(op, child, on_awaited_child_done);
}

enum step op_try(struct op *op, struct op *child) {
  return start_child(op, child, on_tried_child_done);
}

void op_hold(struct op *op) {
  op->holds++;
}

void op_release(struct op *op) {
  assert(op->holds > 0);
  op->holds--;
  op_wake(op);
}

bool op_is_finished(const struct op *op) {
  return op->finished || op->error.code;
}

void op_cancel(struct op *op, const struct error *cause) {
  assert(cause->code);
  if (op_is_finished(op)) return;
  op->error = *cause;
  op_wake(op);
}

enum step op_fail(struct op *op, enum error_code code, const char *reason, const char *format,
                  ...) {
  struct buffer message = {0};
  va_list arguments;
  va_start(arguments, format);
  buffer_vprintf(&message, format, arguments);
  va_end(arguments);

  struct error cause = {0};
  error_set_reason(&cause, code, reason, "%s", buffer_string(&message));
  buffer_fini(&message);
  op_cancel(op, &cause);
  return STEP_DONE;
}

static void on_timer(uv_timer_t *timer) {
  struct op *op = timer->data;
  if (op->timeout.code) op_cancel(op, &op->timeout);
  op_wake(op);
}

static void start_timer(struct op *op, uint64_t delay_ms) {
  if (op->aborted) return;
  if (!op->timer) {
    op->timer = memory_alloc(sizeof *op->timer);
    uv_timer_init(op->driver->loop, op->timer);
    op->timer->data = op;
    driver_hold(op->driver);
  }
  uv_update_time(op->driver->loop); /* JS may have run for long since the loop last looked */
  uv_timer_start(op->timer, on_timer, delay_ms, 0);
}

void op_set_deadline(struct op *op, uint64_t timeout_ms, enum error_code code, const char *reason,
                     const char *what) {
  op->timeout.code = FAIL_NONE;
  if (timeout_ms == 0) {
    if (op->timer) uv_timer_stop(op->timer);
    return;
  }
  error_set_reason(&op->timeout, code, reason, "%s: no answer within %g s", what,
                   (double)timeout_ms / 1000);
  start_timer(op, timeout_ms);
}

void op_wake_after(struct op *op, uint64_t delay_ms) {
  op->timeout.code = FAIL_NONE;
  start_timer(op, delay_ms);
}

struct sleep {
  struct op op;
  uint64_t until_ms;
};

static enum step sleep_step(struct op *op) {
  uint64_t now_ms = uv_now(op->driver->loop);
  uint64_t until_ms = container_of(op, struct sleep, op)->until_ms;
  if (now_ms >= until_ms) return STEP_DONE;
  op_wake_after(op, until_ms - now_ms);
  return STEP_WAIT;
}

struct op *op_sleep(struct driver *driver, uint64_t duration_ms) {
  static const struct op_type type = {.name = "sleep", .step = sleep_step};
  struct sleep *self = OP_NEW(driver, &type, struct sleep);
  self->until_ms = uv_now(driver->loop) + duration_ms;
  return &self->op;
}

static enum step tracer_step(struct op *op) {
  struct tracer *self = container_of(op, struct tracer, op);
  /* Only the driver traces, so a listener that starts ops adds no line meanwhile. */
  for (size_t at = 0; at < self->lines.length; at += strlen(self->lines.data + at) + 1) {
    self->on_line(self->owner, self->lines.data + at);
  }
  buffer_fini(&self->lines);
  return STEP_WAIT;
}

static void tracer_abort(struct op *op) {
  struct tracer *self = container_of(op, struct tracer, op);
  if (op->driver->tracer == self) op->driver->tracer = NULL;
  buffer_fini(&self->lines);
}

struct op *op_trace(struct driver *driver, void (*on_line)(void *, const char *), void *owner) {
  static const struct op_type type = {.name = "trace", .step = tracer_step, .abort = tracer_abort};
  struct tracer *self = OP_NEW(driver, &type, struct tracer);
  self->on_line = on_line;
  self->owner = owner;
  driver->tracer = self;
  return &self->op;
}
