/* Jobs keep the port in their environment, so each runner must have the same one. An older runner
 * may still hold it: it is finishing its calls, or has not noticed that its link is gone. So
 * whoever listens also waits for a datagram on that port, and gives the port up when it comes. That
 * has a thread of its own, because a dead link may have blocked the streams' thread. */
#include "runner/proxy/proxy.h"

#include <errno.h>
#include <netinet/in.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "runner/os/descriptors.h"
#include "runner/os/thread.h"
#include "runner/proxy/os/linux/connection.h"
#include "runner/streams/streams.h"

enum {
  BACKLOG = 1024,
  HANDOVER_MS = 500,
  HANDOVER_RETRY_MS = 2,
  BIND_RETRY_MS = 250,
  ACCEPT_RETRY_MS = 10,
};

static const char HANDOVER[] = "chatluna-environment: a newer runner needs this port";

static struct {
  struct streams *streams;
  struct sockaddr_in address;
  int listener, handover;
  atomic_bool is_closing; /* until the listener's stream has closed its socket */
} port;

static int bound_socket(int type) {
  const int on = 1;
  int bound = socket(AF_INET, type | SOCK_CLOEXEC, 0);
  if (bound < 0) return -1;
  if (type != SOCK_DGRAM) setsockopt(bound, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  if (bind(bound, (const struct sockaddr *)&port.address, sizeof port.address) == 0 &&
      (type == SOCK_DGRAM || listen(bound, BACKLOG) == 0)) {
    return bound;
  }
  close(bound);
  return -1;
}

/* Connections that cannot be carried yet wait in the backlog. */
static bool listener_step(struct stream *stream) {
  if (atomic_load(&port.is_closing)) {
    close(port.listener);
    atomic_store(&port.is_closing, false);
    return false;
  }
  while (stream_may_open(stream) && !descriptors_are_scarce()) {
    int accepted = accept4(port.listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (accepted < 0 && errno == EAGAIN) {
      stream_wait(stream, port.listener, WAIT_READ);
      return true;
    }
    if (accepted < 0) break;
    connection_start(stream, accepted);
  }
  stream_wait_ms(stream, ACCEPT_RETRY_MS);
  return true;
}

static void listener_close(struct stream *stream) {
  (void)stream; /* the process is about to exit, or the socket is closed already */
}

static bool take_port(void) {
  static const struct stream_type type = {
      .state_bytes = 1, .step = listener_step, .close = listener_close};
  port.listener = bound_socket(SOCK_STREAM | SOCK_NONBLOCK);
  if (port.listener < 0) return false;
  port.handover = bound_socket(SOCK_DGRAM);
  streams_add_listener(port.streams, &type);
  return true;
}

static void ask_for_port(void) {
  int asking = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
  if (asking < 0) return;
  sendto(asking, HANDOVER, sizeof HANDOVER, MSG_DONTWAIT, (const struct sockaddr *)&port.address,
         sizeof port.address);
  close(asking);
}

/* Returns false if nobody can ask. */
static bool await_handover(void) {
  for (;;) {
    char message[sizeof HANDOVER];
    ssize_t count = recv(port.handover, message, sizeof message, 0);
    if (count < 0 && errno != EINTR) return false;
    if (count == sizeof message && memcmp(message, HANDOVER, sizeof message) == 0) return true;
  }
}

/* Whoever took the port may be the first to exit, so it is taken back when it is free. */
static void keep_port(void *context) {
  (void)context;
  for (bool has_port = port.listener >= 0;; has_port = false) {
    while (!has_port && !take_port()) thread_sleep(BIND_RETRY_MS);
    if (!await_handover()) return;
    close(port.handover);
    shutdown(port.listener, SHUT_RDWR); /* this frees the port, and wakes the listener's stream */
    atomic_store(&port.is_closing, true);
    thread_sleep(2 * HANDOVER_MS);
    while (atomic_load(&port.is_closing)) thread_sleep(BIND_RETRY_MS);
  }
}

bool proxy_listen(struct streams *streams, unsigned number, struct error *error) {
  port.streams = streams;
  port.address = (struct sockaddr_in){.sin_family = AF_INET,
                                      .sin_port = htons((uint16_t)number),
                                      .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
  for (uint64_t until_ms = clock_now_ms() + HANDOVER_MS;
       !take_port() && clock_now_ms() < until_ms;) {
    ask_for_port();
    thread_sleep(HANDOVER_RETRY_MS);
  }
  /* At the process limit the link matters more, since it is the way to end those processes. */
  (void)thread_start(keep_port, NULL);
  (void)error;
  return true;
}
