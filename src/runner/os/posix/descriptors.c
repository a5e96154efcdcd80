#include "runner/os/descriptors.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
  WANTED_LIMIT = 10240, /* macOS refuses more */
  MAX_USEFUL_LIMIT = 65536,
};

static uint64_t original_limit;

static struct rlimit current_limits(void) {
  struct rlimit limits = {0};
  getrlimit(RLIMIT_NOFILE, &limits);
  return limits;
}

void descriptors_raise_limit(void) {
  original_limit = current_limits().rlim_cur;
  if (original_limit < WANTED_LIMIT) descriptors_set_limit(WANTED_LIMIT);
}

uint64_t descriptors_original_limit(void) {
  return original_limit;
}

void descriptors_set_limit(uint64_t soft) {
  struct rlimit limits = current_limits();
  limits.rlim_cur = soft < limits.rlim_max ? (rlim_t)soft : limits.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limits);
}

/* A new descriptor gets the lowest free number. */
bool descriptors_are_scarce(void) {
  int lowest = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
  if (lowest < 0) return true;
  close(lowest);
  return (rlim_t)lowest >= current_limits().rlim_cur / 4 * 3;
}

size_t descriptors_for_holding(void) {
  rlim_t limit = current_limits().rlim_cur;
  return (size_t)(limit < MAX_USEFUL_LIMIT ? limit : MAX_USEFUL_LIMIT) / 2;
}
