#include "net/bridge.h"

#include <stdlib.h>

#include "core/memory.h"

enum { CHUNK_BYTES = 64 * 1024 };

/* One direction. It stops reading while a chunk is being written, which passes back-pressure on. */
struct lane {
  struct bridge *bridge;
  uv_stream_t *from, *to;
  uv_write_t write;
};

struct bridge {
  struct bridges *set; /* NULL once closing */
  struct driver *driver;
  struct list in_set;
  uv_tcp_t socket;
  uv_pipe_t pipe;
  uv_connect_t connect;
  struct lane outward, inward;
  unsigned open_handles;
};

static void on_closed(uv_handle_t *handle) {
  struct bridge *bridge = ((struct lane *)handle->data)->bridge;
  if (--bridge->open_handles > 0) return;
  struct driver *driver = bridge->driver;
  free(bridge);
  driver_release(driver);
}

static void bridge_close(struct bridge *bridge) {
  if (!bridge->set) return;
  bridge->set = NULL;
  list_remove(&bridge->in_set);
  uv_close((uv_handle_t *)&bridge->socket, on_closed);
  uv_close((uv_handle_t *)&bridge->pipe, on_closed);
}

static void lane_read(struct lane *);

static void on_written(uv_write_t *write, int status) {
  struct lane *lane = container_of(write, struct lane, write);
  free(write->data);
  /* After a failure the other lane still delivers the peer's last words, and then its end. */
  if (status == 0 && lane->bridge->set) lane_read(lane);
}

static void on_allocate(uv_handle_t *handle, size_t suggested, uv_buf_t *chunk) {
  (void)handle;
  (void)suggested;
  *chunk = uv_buf_init(memory_resize(NULL, CHUNK_BYTES), CHUNK_BYTES);
}

static void on_read(uv_stream_t *from, ssize_t length, const uv_buf_t *chunk) {
  struct lane *lane = from->data;
  if (length > 0) {
    uv_buf_t filled = uv_buf_init(chunk->base, (unsigned)length);
    lane->write.data = chunk->base;
    uv_read_stop(from);
    if (uv_write(&lane->write, lane->to, &filled, 1, on_written) == 0) return;
  }
  free(chunk->base);
  if (length != 0) bridge_close(lane->bridge);
}

static void lane_read(struct lane *lane) {
  if (uv_read_start(lane->from, on_allocate, on_read) < 0) bridge_close(lane->bridge);
}

static void on_connected(uv_connect_t *connect, int status) {
  struct bridge *bridge = container_of(connect, struct bridge, connect);
  if (!bridge->set) return;
  bridge->set->connect_status = status;
  if (status < 0) bridge_close(bridge);
  if (bridge->set) lane_read(&bridge->outward);
  if (bridge->set) lane_read(&bridge->inward);
}

static void lane_init(struct lane *lane, struct bridge *bridge, void *from, void *to) {
  *lane = (struct lane){.bridge = bridge, .from = from, .to = to};
  lane->from->data = lane;
  uv_unref(from); /* a connection that is only kept for reuse must not keep the process alive */
}

void bridges_init(struct bridges *set, struct driver *driver) {
  *set = (struct bridges){.driver = driver};
  list_init(&set->open);
}

bool bridges_open(struct bridges *set, const char *pipe_name, uv_os_sock_t *socket) {
  uv_os_sock_t pair[2];
  set->connect_status = uv_socketpair(SOCK_STREAM, 0, pair, UV_NONBLOCK_PIPE, UV_NONBLOCK_PIPE);
  if (set->connect_status < 0) return false;
  *socket = pair[0];

  struct bridge *bridge = memory_alloc(sizeof *bridge);
  *bridge = (struct bridge){.set = set, .driver = set->driver, .open_handles = 2};
  list_append(&set->open, &bridge->in_set);
  driver_hold(set->driver);
  uv_tcp_init(set->driver->loop, &bridge->socket);
  uv_pipe_init(set->driver->loop, &bridge->pipe, 0);
  lane_init(&bridge->outward, bridge, &bridge->socket, &bridge->pipe);
  lane_init(&bridge->inward, bridge, &bridge->pipe, &bridge->socket);
  uv_tcp_open(&bridge->socket, pair[1]); /* a failure shows when the lane starts reading */
  uv_tcp_nodelay(&bridge->socket, 1);    /* on Windows the pair is a loopback connection */
  uv_pipe_connect(&bridge->connect, &bridge->pipe, pipe_name, on_connected);
  return true;
}

void bridges_close(struct bridges *set) {
  list_for_each (node, &set->open) bridge_close(container_of(node, struct bridge, in_set));
}
