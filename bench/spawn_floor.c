/* The least that a command can cost. For each line of input it runs its arguments with a bare
 * posix_spawn, and prints the milliseconds that took. */
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static double now_ms(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

int main(int argc, char **argv) {
  for (int byte; argc > 1 && (byte = getchar()) != EOF;) {
    if (byte != '\n') continue;
    double start_ms = now_ms();
    pid_t child;
    int status;
    if (posix_spawn(&child, argv[1], NULL, NULL, argv + 1, environ) != 0) return EXIT_FAILURE;
    if (waitpid(child, &status, 0) < 0 || status != 0) return EXIT_FAILURE;
    if (printf("%f\n", now_ms() - start_ms) < 0 || fflush(stdout) != 0) return EXIT_FAILURE;
  }
  return EXIT_SUCCESS;
}
