/* An allow-list, so a call that a later kernel adds is refused. The numbers come from the C
 * library's headers for the runner's own processor; a program built for another gets no call. */
#include "runner/confine/os/linux/read_only_calls.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "core/attributes.h"
#include "runner/confine/os/linux/filter.h"

#if defined(__x86_64__)
#define ARCHITECTURE ARCHITECTURE_X64
#elif defined(__aarch64__)
#define ARCHITECTURE ARCHITECTURE_ARM64
#elif defined(__arm__)
#define ARCHITECTURE ARCHITECTURE_ARM
#elif defined(__i386__) /* not shipped: it stands in for 32-bit ARM in a test */
#define ARCHITECTURE ARCHITECTURE_IA32
#else
#error "List this processor's system calls."
#endif

enum { REFUSE = FAIL_WITH | EPERM, PRETEND_MISSING = FAIL_WITH | ENOSYS };

/* From here on, every processor has the same numbers. Programs can do without these calls, among
 * them clone3, openat2 and io_uring's, whose arguments lie where a filter cannot look. */
enum { FIRST_RECENT_CALL = 424 };
enum { CLOSE_RANGE = 436, FACCESSAT2 = 439, EPOLL_PWAIT2 = 441 };

/* Landlock judges these by their paths, or they need a file that it has let be opened. */
static const uint32_t on_files[] = {
    SYS_read,
    SYS_readv,
    SYS_pread64,
    SYS_preadv,
    SYS_preadv2,
    SYS_write,
    SYS_writev,
    SYS_pwrite64,
    SYS_pwritev,
    SYS_pwritev2,
    SYS_lseek,
    SYS_close,
    SYS_dup,
    SYS_dup3,
    SYS_pipe2,
    SYS_sendfile,
    SYS_splice,
    SYS_tee,
    SYS_copy_file_range,
    SYS_ftruncate,
    SYS_fsync,
    SYS_fdatasync,
    SYS_readahead,
    SYS_fstat,
    SYS_statx,
    SYS_statfs,
    SYS_fstatfs,
    SYS_faccessat,
    SYS_readlinkat,
    SYS_getdents64,
    SYS_getcwd,
    SYS_chdir,
    SYS_fchdir,
    SYS_getxattr,
    SYS_lgetxattr,
    SYS_fgetxattr,
    SYS_listxattr,
    SYS_llistxattr,
    SYS_flistxattr,
    SYS_unlinkat,
    SYS_renameat,
    SYS_renameat2,
    SYS_linkat,
    SYS_symlinkat,
    SYS_mknodat,
    SYS_inotify_init1,
    SYS_inotify_add_watch,
    SYS_inotify_rm_watch,
    SYS_execve,
    SYS_execveat,
    CLOSE_RANGE,
    FACCESSAT2,
};

/* Without capabilities, none of these reaches past the command's own processes. */
static const uint32_t on_itself[] = {
    SYS_brk,
    SYS_munmap,
    SYS_mremap,
    SYS_mprotect,
    SYS_madvise,
    SYS_mincore,
    SYS_msync,
    SYS_membarrier,
    SYS_memfd_create,
    SYS_get_mempolicy,
    SYS_set_mempolicy,
    SYS_mbind,
    SYS_futex,
    SYS_set_robust_list,
    SYS_set_tid_address,
    SYS_rseq,
    SYS_exit,
    SYS_exit_group,
    SYS_wait4,
    SYS_waitid,
    SYS_setsid,
    SYS_setpgid,
    SYS_setuid,
    SYS_setgid,
    SYS_setreuid,
    SYS_setregid,
    SYS_setresuid,
    SYS_setresgid,
    SYS_setrlimit,
    SYS_capset,
    SYS_seccomp,
    SYS_rt_sigaction,
    SYS_rt_sigprocmask,
    SYS_rt_sigreturn,
    SYS_rt_sigpending,
    SYS_rt_sigsuspend,
    SYS_rt_sigtimedwait,
    SYS_sigaltstack,
    SYS_signalfd4,
    SYS_restart_syscall,
    SYS_nanosleep,
    SYS_sched_yield,
    SYS_getitimer,
    SYS_setitimer,
    SYS_timer_create,
    SYS_timer_delete,
    SYS_timer_getoverrun,
    SYS_timerfd_create,
    SYS_eventfd2,
    SYS_ppoll,
    SYS_pselect6,
    SYS_epoll_create1,
    SYS_epoll_ctl,
    SYS_epoll_pwait,
    EPOLL_PWAIT2,
};

static const uint32_t questions[] = {
    SYS_getpid,
    SYS_getppid,
    SYS_gettid,
    SYS_getpgid,
    SYS_getsid,
    SYS_getuid,
    SYS_geteuid,
    SYS_getgid,
    SYS_getegid,
    SYS_getresuid,
    SYS_getresgid,
    SYS_getgroups,
    SYS_capget,
    SYS_getpriority,
    SYS_ioprio_get,
    SYS_getrusage,
    SYS_times,
    SYS_getcpu,
    SYS_sched_getaffinity,
    SYS_sched_getparam,
    SYS_sched_getscheduler,
    SYS_sched_getattr,
    SYS_sched_get_priority_min,
    SYS_sched_get_priority_max,
    SYS_uname,
    SYS_sysinfo,
    SYS_getrandom,
};

/* Only the sockets that guard_sockets() allows can exist, and none can connect or listen. */
static const uint32_t on_sockets[] = {
    SYS_sendto,      SYS_sendmsg,     SYS_recvfrom,   SYS_recvmsg,    SYS_shutdown,
    SYS_getsockname, SYS_getpeername, SYS_getsockopt, SYS_setsockopt,
};

/* The same calls as above, in the forms that only some processors have. */
static const uint32_t other_forms[] = {
#ifndef __aarch64__
    SYS_stat,
    SYS_lstat,
    SYS_access,
    SYS_readlink,
    SYS_getdents,
    SYS_unlink,
    SYS_rmdir,
    SYS_rename,
    SYS_link,
    SYS_symlink,
    SYS_mknod,
    SYS_creat,
    SYS_dup2,
    SYS_pipe,
    SYS_poll,
    SYS_epoll_create,
    SYS_epoll_wait,
    SYS_eventfd,
    SYS_signalfd,
    SYS_inotify_init,
    SYS_fork,
    SYS_vfork,
    SYS_pause,
    SYS_getpgrp,
#endif
#ifdef __x86_64__
    SYS_arch_prctl,
    SYS_select,
    SYS_alarm,
    SYS_time,
#endif
#ifdef __arm__
    SYS_arm_fadvise64_64,
    SYS_send,
    SYS_recv,
    __ARM_NR_set_tls,
    __ARM_NR_cacheflush,
#endif
#ifdef __LP64__
    SYS_mmap,
    SYS_newfstatat,
    SYS_fadvise64,
    SYS_getrlimit,
    SYS_gettimeofday,
    SYS_clock_gettime,
    SYS_clock_getres,
    SYS_clock_nanosleep,
    SYS_timer_settime,
    SYS_timer_gettime,
    SYS_timerfd_settime,
    SYS_timerfd_gettime,
#else
    SYS_mmap2,
    SYS__llseek,
    SYS__newselect,
    SYS_stat64,
    SYS_lstat64,
    SYS_fstat64,
    SYS_fstatat64,
    SYS_statfs64,
    SYS_fstatfs64,
    SYS_ftruncate64,
    SYS_sendfile64,
    SYS_ugetrlimit,
    SYS_sigreturn,
    SYS_getuid32,
    SYS_geteuid32,
    SYS_getgid32,
    SYS_getegid32,
    SYS_getresuid32,
    SYS_getresgid32,
    SYS_getgroups32,
    SYS_setuid32,
    SYS_setgid32,
    SYS_setresuid32,
    SYS_setresgid32,
    SYS_gettimeofday_time32,
    SYS_clock_gettime32,
    SYS_clock_gettime64,
    SYS_clock_getres_time32,
    SYS_clock_getres_time64,
    SYS_clock_nanosleep_time32,
    SYS_clock_nanosleep_time64,
    SYS_timer_settime32,
    SYS_timer_settime64,
    SYS_timerfd_settime32,
    SYS_timerfd_settime64,
    SYS_futex_time64,
    SYS_ppoll_time64,
    SYS_pselect6_time64,
    SYS_rt_sigtimedwait_time64,
#endif
};

static const uint32_t signals[] = {
    SYS_kill, SYS_tkill, SYS_tgkill, SYS_rt_sigqueueinfo, SYS_rt_tgsigqueueinfo,
};

/* Not F_SETOWN, which aims a signal, nor F_SETLEASE, which holds up other programs. A lock for
 * writing needs a file that is open for it. `who` and SQLite read nothing without a shared one. */
enum { GET_LOCK = 5, SET_LOCK, AWAIT_LOCK, GET_LOCK64 = 12, SET_LOCK64, AWAIT_LOCK64 };
static const uint32_t file_controls[] = {
    F_DUPFD,      F_DUPFD_CLOEXEC, F_GETFD,      F_SETFD,     F_GETFL,     F_SETFL,    F_GETPIPE_SZ,
    F_SETPIPE_SZ, GET_LOCK,        SET_LOCK,     AWAIT_LOCK,  GET_LOCK64,  SET_LOCK64, AWAIT_LOCK64,
    F_OFD_GETLK,  F_OFD_SETLK,     F_OFD_SETLKW, F_GET_SEALS, F_ADD_SEALS,
};

/* TCGETS2, FS_IOC_GETFLAGS, FS_IOC_FSGETXATTR and FS_IOC_FIEMAP. */
#define GET_TERMINAL 0x802C542AU
#define GET_FLAGS (0x80006601U | (uint32_t)sizeof(long) << 16)
#define GET_ATTRIBUTES 0x801C581FU
#define GET_EXTENTS 0xC020660BU
static const uint32_t device_controls[] = {
    TCGETS,   GET_TERMINAL, TIOCGWINSZ,     TIOCGPGRP,   FIONREAD,    FIONBIO,      FIOCLEX,
    FIONCLEX, GET_FLAGS,    GET_ATTRIBUTES, GET_EXTENTS, SIOCGIFNAME, SIOCGIFINDEX,
};

static const uint32_t process_controls[] = {
    PR_SET_NAME,       PR_GET_NAME,         PR_SET_PDEATHSIG,    PR_GET_DUMPABLE, PR_CAPBSET_READ,
    PR_GET_SECUREBITS, PR_SET_NO_NEW_PRIVS, PR_GET_NO_NEW_PRIVS, PR_SET_SECCOMP,  PR_GET_SECCOMP,
};

static void allow_each(struct filter *filter, const uint32_t *values, size_t count) {
  for (size_t i = 0; i < count; i++) filter_return_if(filter, JUMP_IF_EQUAL, values[i], ALLOW);
}

/* Starts the rules for one call, with one of its arguments loaded. */
static unsigned short begin_call(struct filter *filter, uint32_t call, uint32_t argument) {
  unsigned short start = filter_begin_if(filter, JUMP_IF_EQUAL, call);
  filter_emit(filter, LOAD, at_argument(argument));
  return start;
}

static void end_call(struct filter *filter, unsigned short start, uint32_t otherwise) {
  filter_emit(filter, RETURN, otherwise);
  filter_end_if(filter, start);
}

static void allow_if_among(struct filter *filter, uint32_t call, uint32_t argument,
                           const uint32_t *values, size_t count) {
  unsigned short start = begin_call(filter, call, argument);
  allow_each(filter, values, count);
  end_call(filter, start, REFUSE);
}

static void allow_if_bits(struct filter *filter, uint32_t call, uint32_t argument, uint32_t mask,
                          uint32_t value) {
  unsigned short start = begin_call(filter, call, argument);
  filter_emit(filter, AND, mask);
  filter_return_if(filter, JUMP_IF_EQUAL, value, ALLOW);
  end_call(filter, start, REFUSE);
}

static void allow_if_equal(struct filter *filter, uint32_t call, uint32_t argument,
                           uint32_t value) {
  allow_if_among(filter, call, argument, &value, 1);
}

/* The first argument says what the second is. */
static void allow_if_pair(struct filter *filter, uint32_t call, uint32_t first, uint32_t second) {
  unsigned short start = begin_call(filter, call, 0);
  unsigned short matched = filter_begin_if(filter, JUMP_IF_EQUAL, first);
  filter_emit(filter, LOAD, at_argument(1));
  filter_return_if(filter, JUMP_IF_EQUAL, second, ALLOW);
  end_call(filter, matched, REFUSE);
  end_call(filter, start, REFUSE);
}

/* Landlock does not look at an open for neither reading nor writing, which can still start a
 * device, such as a watchdog. Before ABI 3 it lets one for reading truncate. */
static void guard_open(struct filter *filter, uint32_t call, uint32_t flags) {
  static const uint32_t judged[] = {O_RDONLY, O_WRONLY, O_RDWR, O_WRONLY | O_TRUNC,
                                    O_RDWR | O_TRUNC};
  unsigned short start = begin_call(filter, call, flags);
  filter_emit(filter, AND, O_WRONLY | O_RDWR | O_TRUNC);
  allow_each(filter, judged, COUNT_OF(judged));
  end_call(filter, start, REFUSE);
}

static void guard_files(struct filter *filter) {
  enum { EXCLUSIVE_LOCK = 2 };
  guard_open(filter, SYS_openat, 2);
  /* Its owner can then always measure and remove what is in the scratch folder. */
  allow_if_bits(filter, SYS_mkdirat, 2, S_IRWXU, S_IRWXU);
  allow_if_bits(filter, SYS_umask, 0, S_IRWXU, 0);
#ifndef __aarch64__
  guard_open(filter, SYS_open, 1);
  allow_if_bits(filter, SYS_mkdir, 1, S_IRWXU, S_IRWXU);
#endif
  allow_if_bits(filter, SYS_flock, 1, EXCLUSIVE_LOCK, 0);
  allow_if_among(filter, SYS_fcntl, 1, file_controls, COUNT_OF(file_controls));
#ifdef __arm__
  allow_if_among(filter, SYS_fcntl64, 1, file_controls, COUNT_OF(file_controls));
#endif
  allow_if_among(filter, SYS_ioctl, 1, device_controls, COUNT_OF(device_controls));
  /* It can take space past the limit on a file's size. Programs then write instead. */
  filter_return_if(filter, JUMP_IF_EQUAL, SYS_fallocate, FAIL_WITH | EOPNOTSUPP);
}

/* `ip` and `ss` ask the kernel through these two kinds of netlink socket, on which a change, or a
 * message to another program, takes CAP_NET_ADMIN. Only a datagram pair can be aimed elsewhere. */
static void guard_sockets(struct filter *filter) {
  enum { ROUTES = 0, SOCKET_DIAGNOSTICS = 4, NETLINK_ADDRESS_BYTES = 12 };
  unsigned short start = begin_call(filter, SYS_socket, 0);
  unsigned short netlink = filter_begin_if(filter, JUMP_IF_EQUAL, AF_NETLINK);
  filter_emit(filter, LOAD, at_argument(2));
  filter_return_if(filter, JUMP_IF_EQUAL, ROUTES, ALLOW);
  filter_return_if(filter, JUMP_IF_EQUAL, SOCKET_DIAGNOSTICS, ALLOW);
  end_call(filter, netlink, REFUSE);
  end_call(filter, start, REFUSE);
  allow_if_equal(filter, SYS_bind, 2, NETLINK_ADDRESS_BYTES);

  start = begin_call(filter, SYS_socketpair, 0);
  unsigned short local = filter_begin_if(filter, JUMP_IF_EQUAL, AF_UNIX);
  filter_emit(filter, LOAD, at_argument(1));
  filter_emit(filter, AND, SOCKET_TYPE_MASK);
  filter_return_if(filter, JUMP_IF_EQUAL, SOCK_STREAM, ALLOW);
  filter_return_if(filter, JUMP_IF_EQUAL, SOCK_SEQPACKET, ALLOW);
  end_call(filter, local, REFUSE);
  end_call(filter, start, REFUSE);
}

/* To each of these calls, process 0 is the caller. */
static void guard_processes(struct filter *filter, bool scopes_signals) {
  enum { IO_PRIORITY_OF_PROCESS = 1 };
  allow_if_bits(filter, SYS_clone, 0, CLONE_PARENT | CLONE_NEWUSER, 0);
  allow_if_equal(filter, SYS_prlimit64, 0, 0);
  allow_if_equal(filter, SYS_sched_setaffinity, 0, 0);
  allow_if_pair(filter, SYS_setpriority, PRIO_PROCESS, 0);
  allow_if_pair(filter, SYS_ioprio_set, IO_PRIORITY_OF_PROCESS, 0);
  allow_if_among(filter, SYS_prctl, 0, process_controls, COUNT_OF(process_controls));
  if (scopes_signals)
    allow_each(filter, signals, COUNT_OF(signals));
  else /* Its own group lies in the command's session, and is all that `timeout` needs. */
    allow_if_equal(filter, SYS_kill, 0, 0);
}

bool read_only_filter_calls(bool scopes_signals) {
  struct instruction instructions[MAX_INSTRUCTIONS];
  struct filter filter = {.instructions = instructions};
  filter_emit(&filter, LOAD, AT_ARCHITECTURE);
  filter_emit(&filter, JUMP_IF_EQUAL, ARCHITECTURE);
  instructions[filter.length - 1].skip_if_true = 1;
  filter_emit(&filter, RETURN, PRETEND_MISSING);

  filter_emit(&filter, LOAD, AT_NUMBER);
  guard_files(&filter);
  allow_each(&filter, on_files, COUNT_OF(on_files));
  allow_each(&filter, other_forms, COUNT_OF(other_forms));
  allow_each(&filter, on_itself, COUNT_OF(on_itself));
  allow_each(&filter, questions, COUNT_OF(questions));
  allow_each(&filter, on_sockets, COUNT_OF(on_sockets));
  guard_sockets(&filter);
  guard_processes(&filter, scopes_signals);
  /* The calls of x32 programs are among these. */
  filter_return_if(&filter, JUMP_IF_AT_LEAST, FIRST_RECENT_CALL, PRETEND_MISSING);
  filter_emit(&filter, RETURN, REFUSE);
  return filter_install(&filter);
}
