#include "runner/process/os/posix/ipc.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "core/memory.h"
#include "runner/process/os/posix/children.h"
#include "runner/process/os/posix/process.h"

enum { READ_BYTES = 32 * 1024, QUIET_MS = 250, LIKELY_DESCRIPTORS = 1024, OWN_DESCRIPTORS = 24 };

union control_space {
  struct cmsghdr header;
  char bytes[CMSG_SPACE(MAX_DESCRIPTORS * sizeof(int))];
};

static struct ipc *ipc_new(int socket, int read_timeout_ms, pid_t supervisor) {
  struct ipc *ipc = memory_alloc(sizeof *ipc);
  *ipc =
      (struct ipc){.socket = socket, .read_timeout_ms = read_timeout_ms, .supervisor = supervisor};
  return ipc;
}

struct ipc *ipc_to_new_supervisor(const char *program, struct error *error) {
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0) {
    process_fail(error, "start", "a supervisor", errno);
    return NULL;
  }
  pid_t supervisor = children_start_supervisor(program, ends[1], error);
  close(ends[1]);
  if (supervisor < 0) {
    close(ends[0]);
    return NULL;
  }
  return ipc_new(ends[0], QUIET_MS, supervisor);
}

static void close_inherited_descriptors(void) {
  DIR *listing = opendir("/dev/fd");
  if (!listing) {
    for (int descriptor = STDERR_FILENO + 1; descriptor < LIKELY_DESCRIPTORS; descriptor++)
      close(descriptor);
    return;
  }
  for (struct dirent *entry; (entry = readdir(listing));) {
    int descriptor = (int)strtol(entry->d_name, NULL, 10);
    if (descriptor > STDERR_FILENO && descriptor != dirfd(listing)) close(descriptor);
  }
  closedir(listing);
}

struct ipc *ipc_to_runner(void) {
  setsid();
  close_inherited_descriptors();
  int socket = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  /* A job must not keep the link's streams open, or a mount busy. */
  int nothing = open("/dev/null", O_RDWR);
  if (socket < 0 || nothing < 0 || chdir("/") != 0) _exit(EXIT_FAILURE);
  for (int standard = STDIN_FILENO; standard <= STDERR_FILENO; standard++) dup2(nothing, standard);
  if (nothing > STDERR_FILENO) close(nothing);
  return ipc_new(socket, -1, 0);
}

static void attach(struct msghdr *message, union control_space *space,
                   const struct descriptors *descriptors) {
  size_t length = descriptors->count * sizeof(int);
  message->msg_control = space;
  message->msg_controllen = (socklen_t)CMSG_SPACE(length);
  space->header.cmsg_level = SOL_SOCKET;
  space->header.cmsg_type = SCM_RIGHTS;
  space->header.cmsg_len = (socklen_t)CMSG_LEN(length);
  memcpy(CMSG_DATA(&space->header), descriptors->items, length);
}

static void detach(const union control_space *space, struct descriptors *descriptors) {
  descriptors_close(descriptors);
  descriptors->count =
      size_min((space->header.cmsg_len - CMSG_LEN(0)) / sizeof(int), MAX_DESCRIPTORS);
  memcpy(descriptors->items, space->bytes + CMSG_LEN(0), descriptors->count * sizeof(int));
  for (size_t i = 0; i < descriptors->count; i++) fcntl(descriptors->items[i], F_SETFD, FD_CLOEXEC);
}

bool ipc_write(struct ipc *ipc, const struct buffer *bytes, const struct descriptors *descriptors) {
  for (size_t done = 0; done < bytes->length;) {
    struct iovec rest = {bytes->data + done, bytes->length - done};
    struct msghdr message = {.msg_iov = &rest, .msg_iovlen = 1};
    union control_space space = {.bytes = {0}};
    if (done == 0 && descriptors->count > 0) attach(&message, &space, descriptors);
    ssize_t count = sendmsg(ipc->socket, &message, 0);
    if (count < 0 && errno != EINTR) return false;
    if (count > 0) done += (size_t)count;
  }
  return true;
}

enum ipc_event ipc_read(struct ipc *ipc, struct buffer *bytes, struct descriptors *descriptors) {
  /* Linux also wakes a thread that waits in recvmsg() whenever the other end reads. */
  struct pollfd watched = {.fd = ipc->socket, .events = POLLIN};
  if (poll(&watched, 1, ipc->read_timeout_ms) <= 0) return IPC_QUIET;

  char received[READ_BYTES];
  struct iovec room = {received, sizeof received};
  union control_space space = {.bytes = {0}};
  struct msghdr message = {.msg_iov = &room,
                           .msg_iovlen = 1,
                           .msg_control = &space,
                           .msg_controllen = sizeof space.bytes};
  ssize_t count = recvmsg(ipc->socket, &message, 0);
  if (count < 0 && errno == EINTR) return IPC_QUIET;
  if (count < 0 && errno == ECONNRESET) return IPC_UNREAD;
  /* A command whose ruleset went missing must not run without it. */
  if (count <= 0 || (message.msg_flags & MSG_CTRUNC)) return IPC_CLOSED;
  if (CMSG_FIRSTHDR(&message)) detach(&space, descriptors);
  buffer_append(bytes, received, (size_t)count);
  return IPC_DATA;
}

void ipc_hang_up(struct ipc *ipc) {
  shutdown(ipc->socket, SHUT_WR);
}

void ipc_close(struct ipc *ipc) {
  close(ipc->socket);
  free(ipc);
}

void ipc_dismiss(struct ipc *ipc) {
  ipc_hang_up(ipc);
  children_await(ipc->supervisor);
  ipc_close(ipc);
}

void ipc_abandon(struct ipc *ipc) {
  children_abandon(ipc->supervisor);
  ipc_close(ipc);
}

void descriptors_close(struct descriptors *descriptors) {
  while (descriptors->count > 0) close(descriptors->items[--descriptors->count]);
}

struct ipc_listener {
  int socket;
};

static int prepare_socket(int socket) {
  fcntl(socket, F_SETFD, FD_CLOEXEC);
  fcntl(socket, F_SETFL, O_NONBLOCK);
  return socket;
}

/* An address holds about 100 bytes, which is less than a job's folder may need, so it is given from
 * inside the folder. Nothing else in this program uses the current folder. Returns -1 on failure.
 */
static int open_socket(const char *folder, bool listens) {
  static pthread_mutex_t current_folder = PTHREAD_MUTEX_INITIALIZER;
  static const struct sockaddr_un local = {.sun_family = AF_UNIX, .sun_path = "socket"};
  const struct sockaddr *address = (const struct sockaddr *)&local;
  int end = socket(AF_UNIX, SOCK_STREAM, 0);
  if (end < 0) return -1;
  prepare_socket(end);
  pthread_mutex_lock(&current_folder);
  bool opened = chdir(folder) == 0 &&
                (listens ? bind(end, address, sizeof local) == 0 && listen(end, SOMAXCONN) == 0
                         : connect(end, address, sizeof local) == 0);
  (void)!chdir("/");
  pthread_mutex_unlock(&current_folder);
  if (!opened) close(end);
  return opened ? end : -1;
}

struct ipc_listener *ipc_listen(const char *folder) {
  int socket = open_socket(folder, true);
  if (socket < 0) return NULL;
  struct ipc_listener *listener = memory_alloc(sizeof *listener);
  listener->socket = socket;
  return listener;
}

void ipc_listener_close(struct ipc_listener *listener) {
  close(listener->socket);
  free(listener);
}

struct ipc *ipc_accept(struct ipc_listener *listener) {
  int socket = accept(listener->socket, NULL, NULL);
  return socket < 0 ? NULL : ipc_new(prepare_socket(socket), 0, 0);
}

size_t ipc_max_accepted(void) {
  struct rlimit limit = {0};
  getrlimit(RLIMIT_NOFILE, &limit);
  size_t all = limit.rlim_cur < LIKELY_DESCRIPTORS ? (size_t)limit.rlim_cur : LIKELY_DESCRIPTORS;
  return all - size_min(all, OWN_DESCRIPTORS);
}

struct ipc *ipc_connect(const char *folder) {
  int socket = open_socket(folder, false);
  return socket < 0 ? NULL : ipc_new(socket, 0, 0);
}

handle ipc_listener_handle(struct ipc_listener *listener) {
  return listener->socket;
}

handle ipc_handle(struct ipc *ipc) {
  return ipc->socket;
}
