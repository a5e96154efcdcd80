/* old-kernel ABI [NUMBER...] -- PROGRAM [ARGUMENT...]
 *
 * Runs a program for which the numbered system calls fail with ENOSYS. An ABI other than 0 is what
 * Landlock then claims to be; it still enforces just what it is asked to. A last NUMBER of "recent"
 * means every call that came after Linux 3.10. */
#include <errno.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define UNLESS_EQUAL_SKIP(value, count) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, 0, count)
#define RETURN(verdict) BPF_STMT(BPF_RET | BPF_K, verdict)

enum { LANDLOCK_VERSION_QUERY = 1 };

static _Noreturn void die(const char *what) {
  perror(what);
  exit(EXIT_FAILURE);
}

static int install(struct sock_filter *instructions, size_t bytes, unsigned flags) {
  struct sock_fprog filter = {(unsigned short)(bytes / sizeof *instructions), instructions};
  int result = (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &filter);
  if (result < 0) die("seccomp");
  return result;
}

static void remove_call(unsigned number) {
  struct sock_filter filter[] = {LOAD(nr), UNLESS_EQUAL_SKIP(number, 1),
                                 RETURN(SECCOMP_RET_ERRNO | ENOSYS), RETURN(SECCOMP_RET_ALLOW)};
  install(filter, sizeof filter, 0);
}

/* Calls are numbered in order of arrival, and sched_setattr was the first since 3.10. */
static void remove_recent_calls(void) {
  enum { I386_SCHED_SETATTR = 351 };
  struct sock_filter filter[] = {LOAD(arch),
                                 UNLESS_EQUAL_SKIP(AUDIT_ARCH_I386, 2),
                                 LOAD(nr),
                                 BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, I386_SCHED_SETATTR, 2, 3),
                                 LOAD(nr),
                                 BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, SYS_sched_setattr, 0, 1),
                                 RETURN(SECCOMP_RET_ERRNO | ENOSYS),
                                 RETURN(SECCOMP_RET_ALLOW)};
  install(filter, sizeof filter, 0);
  /* OpenSSL does without getrandom() only if uname() names an old kernel. */
  if (personality(UNAME26) < 0) die("personality");
}

/* A filter alone can only make a call fail, so a helper answers until the program ends. */
static _Noreturn void answer_queries(int listener, long abi) {
  for (int standard = STDIN_FILENO; standard <= STDERR_FILENO; standard++) close(standard);
  for (;;) {
    struct seccomp_notif query = {0};
    if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &query) != 0) continue;
    struct seccomp_notif_resp answer = {.id = query.id, .val = abi};
    ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &answer);
  }
}

static void claim_landlock_abi(long abi) {
  struct sock_filter filter[] = {LOAD(nr),
                                 UNLESS_EQUAL_SKIP(SYS_landlock_create_ruleset, 3),
                                 LOAD(args[2]),
                                 UNLESS_EQUAL_SKIP(LANDLOCK_VERSION_QUERY, 1),
                                 RETURN(SECCOMP_RET_USER_NOTIF),
                                 RETURN(SECCOMP_RET_ALLOW)};
  int listener = install(filter, sizeof filter, SECCOMP_FILTER_FLAG_NEW_LISTENER);
  pid_t helper = fork();
  if (helper < 0) die("fork");
  if (helper > 0) return;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  answer_queries(listener, abi);
}

int main(int argc, char **argv) {
  int separator = 2;
  while (separator < argc && strcmp(argv[separator], "--") != 0) separator++;
  if (separator + 1 >= argc) {
    fputs("usage: old-kernel ABI [NUMBER...] -- PROGRAM [ARGUMENT...]\n", stderr);
    return EXIT_FAILURE;
  }
  /* Root may install a filter without it, and then the program has to set it for itself. */
  if (geteuid() != 0 && prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L) != 0) die("prctl");
  long abi = strtol(argv[1], NULL, 10);
  if (abi > 0) claim_landlock_abi(abi);
  for (int i = 2; i < separator; i++) {
    if (strcmp(argv[i], "recent") == 0)
      remove_recent_calls();
    else
      remove_call((unsigned)strtoul(argv[i], NULL, 10));
  }
  execvp(argv[separator + 1], argv + separator + 1);
  die(argv[separator + 1]);
}
