#include "runner/process/os/posix/signals.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define NAMED(number)                                                                              \
  { number, #number }

static const struct {
  int number;
  const char *name;
} fatal_signals[] = {
    NAMED(SIGHUP),  NAMED(SIGINT),  NAMED(SIGQUIT), NAMED(SIGILL),    NAMED(SIGTRAP),
    NAMED(SIGABRT), NAMED(SIGBUS),  NAMED(SIGFPE),  NAMED(SIGKILL),   NAMED(SIGUSR1),
    NAMED(SIGSEGV), NAMED(SIGUSR2), NAMED(SIGPIPE), NAMED(SIGALRM),   NAMED(SIGTERM),
    NAMED(SIGXCPU), NAMED(SIGXFSZ), NAMED(SIGPROF), NAMED(SIGVTALRM), NAMED(SIGSYS),
};

static int wake_pipe[2];
static volatile sig_atomic_t is_busy, told_to_stop;

bool pipe_open(int ends[2], int polled_end) {
  if (pipe(ends) != 0) return false;
  fcntl(ends[0], F_SETFD, FD_CLOEXEC);
  fcntl(ends[1], F_SETFD, FD_CLOEXEC);
  fcntl(ends[polled_end], F_SETFL, O_NONBLOCK);
  return true;
}

static void on_signal(int number) {
  if (number == SIGTERM && !is_busy) _exit(EXIT_SUCCESS);
  if (number == SIGTERM) told_to_stop = true;
  int interrupted_errno = errno;
  (void)!write(wake_pipe[1], "", 1);
  errno = interrupted_errno;
}

void signals_setup(void) {
  if (!pipe_open(wake_pipe, 0)) _exit(EXIT_FAILURE);
  fcntl(wake_pipe[1], F_SETFL, O_NONBLOCK);

  sigset_t blocked;
  sigfillset(&blocked);
  sigdelset(&blocked, SIGCHLD);
  sigdelset(&blocked, SIGTERM);
  sigprocmask(SIG_SETMASK, &blocked, NULL);

  /* A signal that is ignored here would stay ignored in every command. */
  for (int number = 1; number < NSIG; number++) {
    struct sigaction action = {.sa_flags = SA_RESTART | SA_NOCLDSTOP};
    action.sa_handler = number == SIGCHLD || number == SIGTERM ? on_signal : SIG_DFL;
    sigaction(number, &action, NULL);
  }
}

void signals_set_busy(bool busy) {
  is_busy = busy;
}

bool signals_told_to_stop(void) {
  return told_to_stop;
}

int signals_descriptor(void) {
  return wake_pipe[0];
}

void signals_acknowledge(void) {
  char wakes[256];
  (void)!read(wake_pipe[0], wakes, sizeof wakes);
}

struct exit_status signals_decode_status(int wait_status) {
  struct exit_status status = {.code = WEXITSTATUS(wait_status)};
  if (!WIFSIGNALED(wait_status)) return status;
  snprintf(status.signal, sizeof status.signal, "SIG%d", WTERMSIG(wait_status));
  for (size_t i = 0; i < COUNT_OF(fatal_signals); i++)
    if (fatal_signals[i].number == WTERMSIG(wait_status))
      snprintf(status.signal, sizeof status.signal, "%s", fatal_signals[i].name);
  return status;
}
