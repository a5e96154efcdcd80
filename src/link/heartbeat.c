/* Whether the runner is there, and how far away. Silence is counted in ticks rather than by the
 * clock, so a stall of the bot's own loop is not blamed on the runner. */
#include "link/internal.h"

enum {
  TICK_MS = 1000,
  TICKS_PER_PING = WIRE_HEARTBEAT_MS / TICK_MS,
  MAX_SILENT_TICKS = 22,
  MAX_CLOGGED_TICKS = 2,
  PROBE_TICK = 2, /* counted from a request, which sets 1 */
  STALL_TICK = 3,
  MAX_HEARTBEATS_PER_TICK = 256,
  BYTES_PER_MS = 160 * 1024, /* the speed that the window is sized for */
  BUSY_DELAY_MS = 12, /* added to an idle round trip by the programs that pass a transfer on */
};

static uint64_t now_ms(const struct link *link) {
  return uv_now(link->op.driver->loop);
}

static void ping(struct link *link) {
  if (!link->ping_sent_ms) link->ping_sent_ms = now_ms(link);
  frame_encode(&link->outgoing, &(struct frame){.type = FRAME_PING});
}

void heartbeat_start(struct link *link) {
  link->round_trip_ms = UINT64_MAX;
  ping(link);
}

static void tick(struct link *link) {
  link->heartbeats = link->runner_opens = 0;
  if (++link->silent_ticks > MAX_SILENT_TICKS) {
    op_fail(&link->op, FAIL_UNREACHABLE, "runner.silent", "the runner was silent for %d s",
            MAX_SILENT_TICKS * TICK_MS / 1000);
    return;
  }
  bool is_clogged = link->calls.count == WIRE_MAX_CALLS && !lane_is_wanted(&link->calls);
  link->clogged_ticks = is_clogged ? link->clogged_ticks + 1 : 0;
  if (link->clogged_ticks > MAX_CLOGGED_TICKS) {
    op_fail(&link->op, FAIL_UNREACHABLE, "runner.silent", "the runner ends no cancelled call");
    return;
  }
  if (link->ticks_since_request) link->ticks_since_request++;
  if (link->ticks_since_request == STALL_TICK) link->on_stall(link->owner);
  if (++link->ticks % TICKS_PER_PING == 0 || link->ticks_since_request == PROBE_TICK) ping(link);
}

void heartbeat_step(struct link *link) {
  if (now_ms(link) < link->next_tick_ms) return;
  if (link->next_tick_ms) tick(link);
  link->next_tick_ms = now_ms(link) + TICK_MS;
  op_wake_after(&link->op, TICK_MS);
}

bool heartbeat_receive(struct link *link, const struct frame *frame) {
  if (++link->heartbeats > MAX_HEARTBEATS_PER_TICK) return link_reject(link, "a flood of pings");
  if (frame->type == FRAME_PONG && link->ping_sent_ms) {
    uint64_t round_trip_ms = now_ms(link) - link->ping_sent_ms;
    if (round_trip_ms < link->round_trip_ms) link->round_trip_ms = round_trip_ms;
    link->ping_sent_ms = 0;
  }
  return true;
}

size_t heartbeat_window(const struct link *link) {
  if (link->round_trip_ms == UINT64_MAX) return WIRE_MIN_WINDOW;
  uint64_t delay_ms = link->round_trip_ms + BUSY_DELAY_MS;
  if (delay_ms > WIRE_MAX_WINDOW / BYTES_PER_MS) return WIRE_MAX_WINDOW;
  return (size_t)delay_ms * BYTES_PER_MS;
}
