/* fault kill|full COUNT TRIGGER -- PROGRAM [ARGUMENT...]
 *
 * Runs a program, and counts its system calls that change a disk while the file TRIGGER exists.
 * Before the COUNTth it appends a byte to that file. Then it kills the program, or makes that call
 * and each later one fail with ENOSPC if it could need space, until the file is gone. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define REPORT(name)                                                                               \
  BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##name, 0, 1),                                           \
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF)

static int listener;
static sem_t has_listener;
static _Atomic pid_t child;

static _Noreturn void die(const char *what) {
  perror(what);
  exit(EXIT_FAILURE);
}

/* A filter belongs to one thread and its children, so the main thread stays free to answer. */
static void *run_program(void *arguments) {
  struct sock_filter calls[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      REPORT(openat),
      REPORT(write),
      REPORT(mkdirat),
      REPORT(symlinkat),
      REPORT(linkat),
      REPORT(renameat),
      REPORT(renameat2),
      REPORT(unlinkat),
      REPORT(fchmodat),
      REPORT(fchownat),
      REPORT(utimensat),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  };
  struct sock_fprog filter = {sizeof calls / sizeof *calls, calls};
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)) die("prctl");
  listener =
      (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER, &filter);
  if (listener < 0) die("seccomp");
  pid_t started = fork();
  if (started == 0) _exit(execv(*(char **)arguments, arguments));
  child = started;
  sem_post(&has_listener);
  int status;
  if (waitpid(started, &status, 0) < 0) die("waitpid");
  _exit(WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_FAILURE);
}

/* Those of the runner's threads, and not of its commands. A write to the link changes no disk. */
static bool changes_disk(const struct seccomp_notif *call) {
  char path[64];
  snprintf(path, sizeof path, "/proc/%d/task/%u", child, call->pid);
  if (access(path, F_OK)) return false;
  if (call->data.nr == SYS_openat) return call->data.args[2] & O_CREAT;
  struct stat file;
  snprintf(path, sizeof path, "/proc/%d/fd/%d", child, (int)call->data.args[0]);
  return call->data.nr != SYS_write || (stat(path, &file) == 0 && S_ISREG(file.st_mode));
}

static bool needs_space(int number) {
  return number != SYS_unlinkat && number != SYS_fchmodat && number != SYS_fchownat &&
         number != SYS_utimensat;
}

static void append_byte(const char *path) {
  FILE *file = fopen(path, "a");
  if (!file || fputc('!', file) == EOF || fclose(file)) die(path);
}

int main(int count, char **arguments) {
  pthread_t thread;
  if (count < 6 || sem_init(&has_listener, 0, 0) ||
      pthread_create(&thread, NULL, run_program, arguments + 5) || sem_wait(&has_listener))
    die("start");
  bool kills = strcmp(arguments[1], "kill") == 0;
  const char *trigger = arguments[3];
  for (long left = strtol(arguments[2], NULL, 10);;) {
    struct seccomp_notif call = {0};
    if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &call)) continue;
    struct seccomp_notif_resp answer = {.id = call.id, .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE};
    bool counts = access(trigger, F_OK) == 0 && changes_disk(&call);
    if (counts && (kills || needs_space(call.data.nr)) && --left <= 0) {
      if (left == 0) append_byte(trigger);
      if (kills && kill(child, SIGKILL) == 0) continue;
      answer = (struct seccomp_notif_resp){.id = call.id, .error = -ENOSPC};
    }
    (void)ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &answer);
  }
}
