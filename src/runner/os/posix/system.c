#include "runner/os/system.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

uint64_t clock_wall_ms(void) {
  struct timespec now;
  clock_gettime(CLOCK_REALTIME, &now);
  return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
}

bool random_u32(uint32_t *value) {
  int source = open("/dev/urandom", O_RDONLY | O_CLOEXEC);
  if (source < 0) return false;
  bool filled = read(source, value, sizeof *value) == sizeof *value;
  close(source);
  return filled;
}

/* Whoever starts a runner names it by its absolute path. */
const char *program_path(const char *first_argument) {
  return first_argument;
}

bool process_limit_file_size(uint64_t bytes) {
  struct rlimit limit;
  if (getrlimit(RLIMIT_FSIZE, &limit) != 0) return false;
  if (limit.rlim_max > bytes) limit.rlim_max = (rlim_t)bytes;
  if (limit.rlim_cur > bytes) limit.rlim_cur = (rlim_t)bytes;
  return setrlimit(RLIMIT_FSIZE, &limit) == 0;
}

int init_main(void) {
  sigset_t awaited;
  sigemptyset(&awaited);
  sigaddset(&awaited, SIGCHLD);
  sigaddset(&awaited, SIGTERM);
  sigaddset(&awaited, SIGINT);
  sigprocmask(SIG_BLOCK, &awaited, NULL);

  for (int number = SIGCHLD; number == SIGCHLD; sigwait(&awaited, &number))
    while (waitpid(-1, NULL, WNOHANG) > 0) continue;
  return EXIT_SUCCESS;
}
