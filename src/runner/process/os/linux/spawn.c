#include "runner/process/os/posix/spawn.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "runner/os/system.h"
#include "runner/process/os/posix/process.h"

/* The child shares our memory until its exec, and reports a failure here. */
struct child {
  const struct launch *launch;
  const int *standard;
  char **arguments, **variables;
  const char *volatile failed_verb, *volatile failed_object;
  volatile int cause;
};

/* When memory runs out, this process and its children are killed before the runner. */
static void make_expendable(void) {
  static const char highest[] = "1000";
  int file = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);
  if (file < 0) return;
  (void)!write(file, highest, strlen(highest));
  close(file);
}

static _Noreturn void give_up(struct child *child, const char *verb, const char *object) {
  child->cause = errno;
  child->failed_verb = verb;
  child->failed_object = object;
  _exit(EXIT_FAILURE);
}

static _Noreturn void become_shell(struct child *child) {
  const struct launch *launch = child->launch;
  const char *shell = child->arguments[0];
  setsid();
  make_expendable();
  for (int target = STDIN_FILENO; target <= STDERR_FILENO; target++)
    if (dup2(child->standard[target], target) < 0) give_up(child, "start", shell);
  int terminal = launch->terminal.columns ? STDIN_FILENO : NO_DESCRIPTOR;
  if (terminal != NO_DESCRIPTOR && ioctl(terminal, TIOCSCTTY, 0) != 0)
    give_up(child, "give a terminal to", shell);
  if (chdir(launch->cwd) != 0) give_up(child, "enter", launch->cwd);
  if (launch->rulesets.count > 0 && !launch->enforce(&launch->rulesets, terminal))
    give_up(child, "confine", shell);
  int script = child->standard[SCRIPT_DESCRIPTOR]; /* only now, since it may replace a ruleset */
  if (script >= 0 && dup2(script, SCRIPT_DESCRIPTOR) < 0) give_up(child, "start", shell);
  if (launch->only_removes && !process_limit_file_size(0)) give_up(child, "limit", shell);
  process_signal_when_orphaned(SIGKILL);

  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, NULL);
  execve(shell, child->arguments, child->variables);
  give_up(child, "start", shell);
}

/* posix_spawn() cannot confine, and fork() would copy page tables for each command. */
static pid_t start_child(struct child *child) {
  pid_t pid = vfork();               /* NOLINT(clang-analyzer-security.insecureAPI.vfork) */
  if (pid == 0) become_shell(child); /* NOLINT(clang-analyzer-unix.Vfork) */
  return pid;
}

pid_t spawn_shell(const struct launch *launch, const int standard[SHELL_DESCRIPTORS],
                  struct error *error) {
  struct child child = {.launch = launch,
                        .standard = standard,
                        .arguments = vector_new(launch->arguments),
                        .variables = vector_new(launch->env)};
  pid_t pid = start_child(&child);
  if (pid < 0) {
    process_fail(error, "start", child.arguments[0], errno);
  } else if (child.failed_verb) {
    process_fail(error, child.failed_verb, child.failed_object, child.cause);
    waitpid(pid, NULL, 0);
    pid = -1;
  }
  vector_free(child.arguments);
  vector_free(child.variables);
  return pid;
}
