#include "loader/probe.h"

#include <arpa/inet.h>
#include <errno.h>
#include <netinet/in.h>
#include <poll.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
  PROBE_PORT = 8471,
  MAX_TARGETS = 4,
  BACKLOG = 16,
  SILENCE_MS = 1500, /* the kernel repeats an unanswered SYN after a second */
};

union address {
  struct sockaddr any;
  struct sockaddr_in v4;
  struct sockaddr_in6 v6;
};

static void on_term(int number) {
  (void)number;
  _exit(EXIT_SUCCESS);
}

/* A socket of IPv6 serves both families, where the kernel has it. */
static int open_listener(void) {
  union address address = {.v6 = {.sin6_family = AF_INET6, .sin6_port = htons(PROBE_PORT)}};
  int listener = socket(AF_INET6, SOCK_STREAM, 0);
  if (listener >= 0) {
    (void)setsockopt(listener, IPPROTO_IPV6, IPV6_V6ONLY, &(int){0}, sizeof(int));
    if (bind(listener, &address.any, sizeof address.v6) == 0) return listener;
    close(listener);
  }
  address.v4 = (struct sockaddr_in){.sin_family = AF_INET, .sin_port = htons(PROBE_PORT)};
  listener = socket(AF_INET, SOCK_STREAM, 0);
  return listener >= 0 && bind(listener, &address.any, sizeof address.v4) == 0 ? listener : -1;
}

int probe_listen(void) {
  (void)signal(SIGTERM, on_term); /* a first process ignores it otherwise */
  int listener = open_listener();
  if (listener < 0 || listen(listener, BACKLOG) < 0) return EXIT_FAILURE;
  for (;;) {
    int connection = accept(listener, NULL, NULL);
    if (connection >= 0) {
      close(connection);
    } else if (errno != ECONNABORTED && errno != EINTR) {
      return EXIT_FAILURE;
    }
  }
}

/* Returns its length, or 0. */
static socklen_t parse_target(const char *target, union address *address) {
  uint16_t port = PROBE_PORT;
  if (strcmp(target, "api") == 0) {
    const char *digits = getenv("KUBERNETES_SERVICE_PORT");
    target = getenv("KUBERNETES_SERVICE_HOST");
    if (!target || !digits) return 0;
    for (port = 0; *digits; digits++) port = (uint16_t)(port * 10 + (*digits - '0'));
  }
  address->v4 = (struct sockaddr_in){.sin_family = AF_INET, .sin_port = htons(port)};
  if (inet_pton(AF_INET, target, &address->v4.sin_addr) == 1) return sizeof address->v4;
  address->v6 = (struct sockaddr_in6){.sin6_family = AF_INET6, .sin6_port = htons(port)};
  return inet_pton(AF_INET6, target, &address->v6.sin6_addr) == 1 ? sizeof address->v6 : 0;
}

/* Only what a firewall can cause counts as "no". A lack of memory, say, proves nothing. */
static char letter_of(int problem) {
  switch (problem) {
  case 0: return 'y';
  case EINPROGRESS:
  case ETIMEDOUT:
  case ECONNREFUSED:
  case EHOSTUNREACH:
  case ENETUNREACH:
  case EACCES:
  case EPERM: return 'n';
  default: return '?';
  }
}

/* Gives the socket if the answer is still to come, or else -1. */
static int begin_attempt(const char *target, char *letter) {
  union address address;
  socklen_t length = parse_target(target, &address);
  int attempt = length ? socket(address.any.sa_family, SOCK_STREAM | SOCK_NONBLOCK, 0) : -1;
  *letter = '?';
  if (attempt < 0) return -1;
  int problem = connect(attempt, &address.any, length) < 0 ? errno : 0;
  *letter = letter_of(problem);
  return problem == EINPROGRESS ? attempt : -1;
}

int probe_dial(char **targets) {
  struct pollfd attempts[MAX_TARGETS];
  char letters[MAX_TARGETS + 1];
  size_t count = 0, pending = 0;
  for (; targets[count]; count++) {
    if (count == MAX_TARGETS) return EXIT_FAILURE;
    int attempt = begin_attempt(targets[count], &letters[count]);
    attempts[count] = (struct pollfd){.fd = attempt, .events = POLLOUT};
    pending += attempt >= 0;
  }
  while (pending > 0) {
    int ready = poll(attempts, count, SILENCE_MS);
    if (ready < 0) return EXIT_FAILURE;
    if (ready == 0) break;
    for (size_t i = 0; i < count; i++) {
      if (!attempts[i].revents) continue;
      int problem = EIO; /* stays if the call fails */
      (void)getsockopt(attempts[i].fd, SOL_SOCKET, SO_ERROR, &problem,
                       &(socklen_t){sizeof problem});
      letters[i] = letter_of(problem);
      attempts[i].fd = -1;
      pending--;
    }
  }
  letters[count++] = '\n';
  return write(STDOUT_FILENO, letters, count) == (ssize_t)count ? EXIT_SUCCESS : EXIT_FAILURE;
}
