#include "runner/process/os/posix/children.h"

#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "core/list.h"
#include "core/memory.h"
#include "runner/os/descriptors.h"
#include "runner/os/thread.h"
#include "runner/process/os/posix/process.h"

enum { EXIT_WAIT_MS = 1000, SWEEP_PAUSE_MS = 2 };

struct supervisor {
  struct list node;
  pid_t pid;
};

/* Global, because children belong to the process. */
static struct {
  struct mutex *mutex;
  struct condition *changed;
  struct list supervisors;
  bool reaping;
} children;

static void init_children(void) {
  children.mutex = mutex_new();
  children.changed = condition_new();
  list_init(&children.supervisors);
  (void)signal(SIGCHLD, SIG_DFL);
  process_adopt_orphans();
}

static struct supervisor *find_supervisor(pid_t pid) {
  list_for_each (node, &children.supervisors) {
    struct supervisor *supervisor = container_of(node, struct supervisor, node);
    if (supervisor->pid == pid) return supervisor;
  }
  return NULL;
}

static bool forget_supervisor(pid_t pid) {
  struct supervisor *supervisor = find_supervisor(pid);
  if (!supervisor) return false;
  list_remove(&supervisor->node);
  free(supervisor);
  condition_broadcast(children.changed);
  return true;
}

/* A child in our own session was started by a login script, before it became the runner. */
static bool is_spared(pid_t child) {
  return find_supervisor(child) || getsid(child) == getsid(0);
}

/* Returns whether the change may have left strays. */
static bool note_change(pid_t pid, int status) {
  if (WIFSIGNALED(status)) process_kill_distant_orphans(pid);
  if (!WIFSTOPPED(status)) return !forget_supervisor(pid) || WIFSIGNALED(status);
  if (find_supervisor(pid)) kill(pid, SIGCONT);
  return false;
}

static void reap_forever(void *unused) {
  (void)unused;
  for (;;) {
    int status;
    pid_t pid = waitpid(-1, &status, WUNTRACED);
    bool childless = pid < 0 && errno == ECHILD;
    mutex_lock(children.mutex);
    bool strays = false;
    for (; pid > 0; pid = waitpid(-1, &status, WUNTRACED | WNOHANG))
      strays |= note_change(pid, status);
    if (strays) process_kill_descendants(getpid(), is_spared);
    while (childless && list_is_empty(&children.supervisors))
      condition_wait(children.changed, children.mutex);
    mutex_unlock(children.mutex);
  }
}

/* Returns 0 or an errno value. */
static int spawn_supervisor(const char *program, int socket, pid_t *pid) {
  if (!children.reaping) children.reaping = thread_start(reap_forever, NULL);
  if (!children.reaping) return EAGAIN;

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  char *limit = string_format("%" PRIu64, descriptors_original_limit());
  char *arguments[] = {(char *)program, "supervise", limit, NULL};
  int cause = posix_spawn_file_actions_adddup2(&actions, socket, STDIN_FILENO);
  if (cause == 0) cause = posix_spawn(pid, program, &actions, NULL, arguments, environ);
  /* Docker replaces the file by writing it anew, also beneath a live runner. Linux has the old. */
  bool is_being_replaced = cause == ETXTBSY || cause == ENOENT;
  if (is_being_replaced && !posix_spawn(pid, "/proc/self/exe", &actions, NULL, arguments, environ))
    cause = 0;
  posix_spawn_file_actions_destroy(&actions);
  free(limit);
  return cause;
}

pid_t children_start_supervisor(const char *program, int socket, struct error *error) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, init_children);

  pid_t pid = -1;
  mutex_lock(children.mutex); /* or the new child could be taken for a stray */
  int cause = spawn_supervisor(program, socket, &pid);
  if (cause == 0) {
    struct supervisor *supervisor = memory_alloc(sizeof *supervisor);
    supervisor->pid = pid;
    list_append(&children.supervisors, &supervisor->node);
    condition_broadcast(children.changed);
  }
  mutex_unlock(children.mutex);
  if (cause == 0) return pid;
  process_fail(error, "start the supervisor", program, cause);
  return -1;
}

void children_await(pid_t supervisor) {
  uint64_t deadline = clock_now_ms() + EXIT_WAIT_MS;
  mutex_lock(children.mutex);
  while (find_supervisor(supervisor) && clock_now_ms() < deadline)
    condition_wait_for(children.changed, children.mutex, EXIT_WAIT_MS);
  mutex_unlock(children.mutex);
}

void children_abandon(pid_t supervisor) {
  uint64_t deadline = clock_now_ms() + PROCESS_KILL_WAIT_MS;
  mutex_lock(children.mutex);
  if (forget_supervisor(supervisor)) kill(supervisor, SIGKILL);
  while (process_kill_descendants(getpid(), is_spared) > 0 && clock_now_ms() < deadline)
    condition_wait_for(children.changed, children.mutex, SWEEP_PAUSE_MS);
  mutex_unlock(children.mutex);
}
