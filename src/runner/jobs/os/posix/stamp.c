#include "runner/jobs/os/stamp.h"

#include <fcntl.h>
#include <time.h>
#include <unistd.h>

uint64_t stamp_time_ms(void) {
  struct timespec now;
  clock_gettime(CLOCK_REALTIME, &now);
  return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
}

bool stamp_random(uint32_t *value) {
  int source = open("/dev/urandom", O_RDONLY | O_CLOEXEC);
  if (source < 0) return false;
  bool filled = read(source, value, sizeof *value) == sizeof *value;
  close(source);
  return filled;
}
