#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>

#include "runner/commands/commands.h"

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
