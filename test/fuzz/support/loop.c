#include "fuzz/support/loop.h"

#include "fuzz/support/fuzz.h"

enum { MAX_HANDLES = 4096, MAX_TURNS = 10000, DAY_MS = 24 * 60 * 60 * 1000 };

static const uint64_t START_MS = 1000000000000;

static struct loop {
  struct driver driver;
  uint64_t now_ms, draws;
  uv_idle_cb on_idle; /* NULL while the idle handle is stopped */
  uv_timer_t *timers[MAX_HANDLES];
  uv_handle_t *closing[MAX_HANDLES];
  size_t timer_count, closing_count;
  bool is_closed;
} loop;

uint64_t uv_now(const uv_loop_t *unused) {
  (void)unused;
  return loop.now_ms;
}

uint64_t uv_hrtime(void) {
  return loop.now_ms * 1000000;
}

int uv_random(uv_loop_t *unused, uv_random_t *request, void *bytes, size_t length, unsigned flags,
              uv_random_cb on_done) {
  (void)unused, (void)request, (void)flags, (void)on_done;
  loop.draws++;
  memset(bytes, 0, length);
  memcpy(bytes, &loop.draws, length < sizeof loop.draws ? length : sizeof loop.draws);
  return 0;
}

int uv_gettimeofday(uv_timeval64_t *now) {
  *now = (uv_timeval64_t){(int64_t)(loop.now_ms / 1000), (int32_t)(loop.now_ms % 1000 * 1000)};
  return 0;
}

void uv_update_time(uv_loop_t *unused) {
  (void)unused;
}

int uv_idle_init(uv_loop_t *unused, uv_idle_t *idle) {
  (void)unused;
  *idle = (uv_idle_t){.type = UV_IDLE};
  return 0;
}

int uv_idle_start(uv_idle_t *idle, uv_idle_cb on_idle) {
  REQUIRE(!idle->close_cb);
  loop.on_idle = on_idle;
  return 0;
}

int uv_idle_stop(uv_idle_t *idle) {
  (void)idle;
  loop.on_idle = NULL;
  return 0;
}

int uv_timer_init(uv_loop_t *unused, uv_timer_t *timer) {
  (void)unused;
  *timer = (uv_timer_t){.type = UV_TIMER};
  return 0;
}

int uv_timer_stop(uv_timer_t *timer) {
  for (size_t i = 0; i < loop.timer_count; i++) {
    if (loop.timers[i] == timer) loop.timers[i] = loop.timers[--loop.timer_count];
  }
  return 0;
}

int uv_timer_start(uv_timer_t *timer, uv_timer_cb on_timer, uint64_t timeout, uint64_t repeat) {
  REQUIRE(!timer->close_cb && repeat == 0 && loop.timer_count < MAX_HANDLES);
  uv_timer_stop(timer);
  timer->timer_cb = on_timer;
  timer->timeout = loop.now_ms + timeout;
  loop.timers[loop.timer_count++] = timer;
  return 0;
}

int uv_is_closing(const uv_handle_t *handle) {
  return handle->close_cb != NULL;
}

void uv_close(uv_handle_t *handle, uv_close_cb on_closed) {
  REQUIRE(!handle->close_cb && loop.closing_count < MAX_HANDLES);
  if (handle->type == UV_TIMER) uv_timer_stop((uv_timer_t *)handle);
  handle->close_cb = on_closed;
  loop.closing[loop.closing_count++] = handle;
}

struct driver *loop_open(void) {
  loop.now_ms = START_MS;
  loop.is_closed = false;
  driver_init(&loop.driver, NULL);
  return &loop.driver;
}

void loop_settle(void) {
  for (unsigned turns = 0; loop.on_idle || loop.closing_count; turns++) {
    REQUIRE(turns < MAX_TURNS); /* or ops wake each other for ever */
    if (loop.on_idle) loop.on_idle(&loop.driver.idle);
    while (loop.closing_count) {
      uv_handle_t *handle = loop.closing[--loop.closing_count];
      handle->close_cb(handle);
    }
  }
}

static bool run_next_timer(uint64_t until_ms) {
  uv_timer_t *next = NULL;
  for (size_t i = 0; i < loop.timer_count; i++) {
    if (!next || loop.timers[i]->timeout < next->timeout) next = loop.timers[i];
  }
  if (!next || next->timeout > until_ms) return false;
  loop.now_ms = next->timeout;
  uv_timer_stop(next);
  next->timer_cb(next);
  loop_settle();
  return true;
}

void loop_advance(uint64_t duration_ms) {
  uint64_t until_ms = loop.now_ms + duration_ms;
  loop_settle();
  while (run_next_timer(until_ms)) continue;
  loop.now_ms = until_ms;
}

struct outcome {
  bool is_known;
  struct error error;
};

static void on_awaited(struct op *op, void *owner) {
  *(struct outcome *)owner = (struct outcome){true, op->error};
}

struct error loop_await(struct op *op) {
  struct outcome outcome = {0};
  uint64_t until_ms = loop.now_ms + DAY_MS;
  op_start(op, on_awaited, &outcome);
  loop_settle();
  while (!outcome.is_known && run_next_timer(until_ms)) continue;
  REQUIRE(outcome.is_known); /* or it hangs */
  return outcome.error;
}

static void on_driver_closed(struct driver *driver) {
  (void)driver;
  loop.is_closed = true;
}

void loop_close(void) {
  loop_settle();
  REQUIRE(driver_load(&loop.driver) == 0);
  driver_close(&loop.driver, on_driver_closed);
  loop_settle();
  REQUIRE(loop.is_closed && loop.timer_count == 0);
}
