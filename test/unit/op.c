#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "core/async/op.h"
#include "core/buffer.h"

static uv_loop_t loop;
static struct driver driver;
static struct buffer trace;

/* Writes what happens to it into the trace, and waits unless told otherwise. */
struct probe {
  struct op op;
  const char *name;
  struct op *child;
  bool tries, finishes;
};

static enum step probe_step(struct op *op) {
  struct probe *self = container_of(op, struct probe, op);
  buffer_printf(&trace, "%s.step ", self->name);
  struct op *child = self->child;
  self->child = NULL;
  if (child) return self->tries ? op_try(op, child) : op_await(op, child);
  if (op->child_error.code) buffer_printf(&trace, "saw:%s ", op->child_error.message);
  return self->finishes ? STEP_DONE : STEP_WAIT;
}

static void probe_abort(struct op *op) {
  buffer_printf(&trace, "%s.abort ", container_of(op, struct probe, op)->name);
}

static void on_done(struct op *op, void *owner) {
  (void)owner;
  buffer_printf(&trace, "done:%s ", error_code_name(op->error.code));
}

static struct probe *probe_new(const char *name) {
  static const struct op_type type = {.step = probe_step, .abort = probe_abort};
  struct probe *self = OP_NEW(&driver, &type, struct probe);
  self->name = name;
  return self;
}

static void assert_runs_to(const char *expected) {
  uv_run(&loop, UV_RUN_DEFAULT);
  assert_string_equal(buffer_string(&trace), expected);
  buffer_fini(&trace);
}

static void on_closed(struct driver *closed) {
  (void)closed;
  buffer_append_string(&trace, "closed");
}

static int set_up(void **state) {
  (void)state;
  uv_loop_init(&loop);
  driver_init(&driver, &loop);
  return 0;
}

static int tear_down(void **state) {
  (void)state;
  size_t load = driver_load(&driver);
  if (!driver.closing) driver_close(&driver, on_closed);
  uv_run(&loop, UV_RUN_DEFAULT);
  buffer_fini(&trace);
  return uv_loop_close(&loop) != 0 || load != 0;
}

static void an_op_cancelled_before_its_turn_is_never_stepped(void **state) {
  (void)state;
  struct probe *probe = probe_new("a");
  op_start(&probe->op, on_done, NULL);
  op_fail(&probe->op, FAIL_CANCELLED, "", "first");
  op_fail(&probe->op, FAIL_IO, "", "second");
  assert_int_equal(trace.length, 0);
  assert_runs_to("a.abort done:CANCELLED ");
}

static void a_held_op_completes_only_when_released(void **state) {
  (void)state;
  struct probe *probe = probe_new("a");
  probe->finishes = true;
  op_hold(&probe->op);
  op_start(&probe->op, on_done, NULL);
  assert_runs_to("a.step a.abort ");
  op_fail(&probe->op, FAIL_CANCELLED, "", "too late");
  op_release(&probe->op);
  assert_runs_to("done:NONE ");
}

static struct probe *parent_of_slow_child(void) {
  struct probe *parent = probe_new("parent");
  parent->child = &probe_new("child")->op;
  parent->finishes = true;
  op_start(&parent->op, on_done, NULL);
  return parent;
}

static void an_awaited_failure_ends_the_parent(void **state) {
  (void)state;
  struct op *child = parent_of_slow_child()->child;
  assert_runs_to("parent.step child.step ");
  op_fail(child, FAIL_IO, "", "broken");
  assert_runs_to("child.abort parent.abort done:IO ");
}

static void a_tried_deadline_is_left_to_the_parent(void **state) {
  (void)state;
  struct probe *parent = parent_of_slow_child();
  parent->tries = true;
  op_set_deadline(parent->child, 100, FAIL_TIMEOUT, "", "wait");
  assert_runs_to("parent.step child.step child.abort parent.step "
                 "saw:wait: no answer within 0.1 s parent.abort done:NONE ");
}

static void closing_cancels_every_op_and_waits_for_holds(void **state) {
  (void)state;
  parent_of_slow_child();
  assert_runs_to("parent.step child.step ");
  op_start(op_sleep(&driver, 1000000), NULL, NULL);
  driver_hold(&driver);
  driver_close(&driver, on_closed);
  assert_runs_to("parent.abort child.abort done:CANCELLED ");
  driver_release(&driver);
  assert_runs_to("closed");
}

#define DRIVEN(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void) {
  const struct CMUnitTest tests[] = {
      DRIVEN(an_op_cancelled_before_its_turn_is_never_stepped),
      DRIVEN(a_held_op_completes_only_when_released),
      DRIVEN(an_awaited_failure_ends_the_parent),
      DRIVEN(a_tried_deadline_is_left_to_the_parent),
      DRIVEN(closing_cancels_every_op_and_waits_for_holds),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
