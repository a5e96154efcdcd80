/* Since macOS 12, vfork() shares no memory, so its child could not report a failure. */
#include "runner/process/os/posix/spawn.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "runner/process/os/darwin/markers.h"
#include "runner/process/os/posix/process.h"

/* Returns 0 or an errno value. The shell stays in our session, by which its orphans are found. */
static int spawn_in_new_group(pid_t *pid, char **arguments, char **variables,
                              const posix_spawn_file_actions_t *actions) {
  posix_spawnattr_t attributes;
  int cause = posix_spawnattr_init(&attributes);
  if (cause != 0) return cause;
  sigset_t none;
  sigemptyset(&none);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK);
  cause = posix_spawn(pid, arguments[0], actions, &attributes, arguments, variables);
  posix_spawnattr_destroy(&attributes);
  return cause;
}

/* Returns 0 or an errno value. */
static int spawn(pid_t *pid, char **arguments, char **variables,
                 const int standard[SHELL_DESCRIPTORS]) {
  posix_spawn_file_actions_t actions;
  int cause = posix_spawn_file_actions_init(&actions);
  if (cause != 0) return cause;
  for (int target = STDIN_FILENO; target < SHELL_DESCRIPTORS && cause == 0; target++)
    if (standard[target] >= 0 && standard[target] != target)
      cause = posix_spawn_file_actions_adddup2(&actions, standard[target], target);
  if (cause == 0) cause = spawn_in_new_group(pid, arguments, variables, &actions);
  posix_spawn_file_actions_destroy(&actions);
  return cause;
}

/* We lead the session, so we take the terminal, and then put the shell's group in the foreground.
 * The shell is stopped if it reads before that. */
static int spawn_in_terminal(pid_t *pid, char **arguments, char **variables,
                             const int standard[SHELL_DESCRIPTORS]) {
  if (ioctl(standard[STDIN_FILENO], TIOCSCTTY, 0) != 0) return errno;
  int cause = spawn(pid, arguments, variables, standard);
  if (cause != 0) return cause;
  tcsetpgrp(standard[STDIN_FILENO], *pid);
  kill(-*pid, SIGCONT);
  return 0;
}

pid_t spawn_shell(const struct launch *launch, const int standard[SHELL_DESCRIPTORS],
                  struct error *error) {
  /* Entering the folder ourselves tells a missing folder from a missing shell. */
  if (chdir(launch->cwd) != 0) {
    process_fail(error, "enter", launch->cwd, errno);
    return -1;
  }
  cJSON *env = cJSON_Duplicate(launch->env, true);
  markers_set(standard, env);
  char **arguments = vector_new(launch->arguments), **variables = vector_new(env);
  cJSON_Delete(env);

  pid_t pid = -1;
  int cause = launch->terminal.columns ? spawn_in_terminal(&pid, arguments, variables, standard)
                                       : spawn(&pid, arguments, variables, standard);
  (void)!chdir("/");
  if (cause != 0) process_fail(error, "start", arguments[0], cause);
  vector_free(arguments);
  vector_free(variables);
  return cause == 0 ? pid : -1;
}
