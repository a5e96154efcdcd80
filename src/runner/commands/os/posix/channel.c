#include "runner/commands/os/posix/channel.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "core/memory.h"
#include "runner/commands/os/posix/children.h"
#include "runner/commands/os/posix/process.h"

enum { READ_BYTES = 32 * 1024, QUIET_MS = 250, LIKELY_DESCRIPTORS = 1024 };

union attachment_space {
  struct cmsghdr header;
  char bytes[CMSG_SPACE(sizeof(int))];
};

static struct channel *channel_new(int socket, pid_t supervisor) {
  struct channel *channel = memory_alloc(sizeof *channel);
  *channel = (struct channel){.socket = socket, .supervisor = supervisor};
  return channel;
}

struct channel *channel_to_new_supervisor(const char *program, struct error *error) {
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
  return channel_new(ends[0], supervisor);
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

struct channel *channel_to_runner(void) {
  setsid();
  close_inherited_descriptors();
  int socket = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  /* A job must not keep the link's streams open, or a mount busy. */
  int nothing = open("/dev/null", O_RDWR);
  if (socket < 0 || nothing < 0 || chdir("/") != 0) _exit(EXIT_FAILURE);
  for (int standard = STDIN_FILENO; standard <= STDERR_FILENO; standard++) dup2(nothing, standard);
  if (nothing > STDERR_FILENO) close(nothing);
  return channel_new(socket, 0);
}

static void attach(struct msghdr *message, union attachment_space *space, int attachment) {
  message->msg_control = space;
  message->msg_controllen = sizeof space->bytes;
  space->header.cmsg_level = SOL_SOCKET;
  space->header.cmsg_type = SCM_RIGHTS;
  space->header.cmsg_len = CMSG_LEN(sizeof attachment);
  memcpy(CMSG_DATA(&space->header), &attachment, sizeof attachment);
}

bool channel_write(struct channel *channel, const struct buffer *bytes, int attachment) {
  for (size_t done = 0; done < bytes->length;) {
    struct iovec rest = {bytes->data + done, bytes->length - done};
    struct msghdr message = {.msg_iov = &rest, .msg_iovlen = 1};
    union attachment_space space = {.bytes = {0}};
    if (done == 0 && attachment != NO_ATTACHMENT) attach(&message, &space, attachment);
    ssize_t count = sendmsg(channel->socket, &message, 0);
    if (count < 0 && errno != EINTR) return false;
    if (count > 0) done += (size_t)count;
  }
  return true;
}

enum channel_event channel_read(struct channel *channel, struct buffer *bytes, int *attachment) {
  /* Linux also wakes a thread that waits in recvmsg() whenever the other end reads. */
  struct pollfd watched = {.fd = channel->socket, .events = POLLIN};
  if (poll(&watched, 1, channel->supervisor ? QUIET_MS : -1) <= 0) return CHANNEL_QUIET;

  char received[READ_BYTES];
  struct iovec room = {received, sizeof received};
  union attachment_space space = {.bytes = {0}};
  struct msghdr message = {.msg_iov = &room,
                           .msg_iovlen = 1,
                           .msg_control = &space,
                           .msg_controllen = sizeof space.bytes};
  ssize_t count = recvmsg(channel->socket, &message, 0);
  if (count < 0 && errno == EINTR) return CHANNEL_QUIET;
  if (count < 0 && errno == ECONNRESET) return CHANNEL_UNREAD;
  /* A task whose ruleset went missing must not run without it. */
  if (count <= 0 || (message.msg_flags & MSG_CTRUNC)) return CHANNEL_CLOSED;
  if (CMSG_FIRSTHDR(&message)) {
    memcpy(attachment, CMSG_DATA(&space.header), sizeof *attachment);
    fcntl(*attachment, F_SETFD, FD_CLOEXEC);
  }
  buffer_append(bytes, received, (size_t)count);
  return CHANNEL_DATA;
}

void channel_hang_up(struct channel *channel) {
  shutdown(channel->socket, SHUT_WR);
}

void channel_close(struct channel *channel) {
  close(channel->socket);
  free(channel);
}

void channel_dismiss(struct channel *channel) {
  channel_hang_up(channel);
  children_await(channel->supervisor);
  channel_close(channel);
}

void channel_abandon(struct channel *channel) {
  children_abandon(channel->supervisor);
  channel_close(channel);
}

void attachment_close(int attachment) {
  if (attachment != NO_ATTACHMENT) close(attachment);
}
