#include "runner/os/stdio.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <unistd.h>

static int input = -1, output = -1;

bool stdio_claim(void) {
  (void)signal(SIGPIPE, SIG_IGN);
  (void)signal(SIGXFSZ, SIG_IGN); /* a file size limit is then an error of that one write */
  (void)signal(SIGHUP, SIG_IGN);  /* the end of the input follows, and that tidies up */
  input = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  output = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  int null = open("/dev/null", O_RDWR | O_CLOEXEC);
  if (input < 0 || output < 0 || null < 0) return false;
  bool replaced = dup2(null, STDIN_FILENO) >= 0 && dup2(null, STDOUT_FILENO) >= 0;
  close(null);
  return replaced;
}

/* Whoever started us may have left the descriptor non-blocking. */
static bool should_retry(int descriptor, short events) {
  if (errno == EAGAIN) (void)poll(&(struct pollfd){.fd = descriptor, .events = events}, 1, -1);
  return errno == EAGAIN || errno == EINTR;
}

size_t stdio_read(char *bytes, size_t capacity) {
  for (;;) {
    ssize_t length = read(input, bytes, capacity);
    if (length >= 0) return (size_t)length;
    if (!should_retry(input, POLLIN)) return 0;
  }
}

bool stdio_write(const char *bytes, size_t length) {
  while (length > 0) {
    ssize_t written = write(output, bytes, length);
    if (written < 0 && should_retry(output, POLLOUT)) continue;
    if (written < 0) return false;
    bytes += written;
    length -= (size_t)written;
  }
  return true;
}
