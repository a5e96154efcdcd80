/* The least that a proxy in a sandbox without network can do for a download: it hands its standard
 * input to one client without copying it. It prints its port when it listens. */
#include <fcntl.h>
#include <netinet/in.h>
#include <poll.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

enum { PIPE_BYTES = 1024 * 1024 };

int main(void) {
  struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
  socklen_t length = sizeof address;
  int listener = socket(AF_INET, SOCK_STREAM, 0);
  if (bind(listener, (struct sockaddr *)&address, length) || listen(listener, 1) ||
      getsockname(listener, (struct sockaddr *)&address, &length))
    return 1;
  (void)fcntl(STDIN_FILENO, F_SETPIPE_SZ, PIPE_BYTES);
  if (dprintf(STDOUT_FILENO, "%d\n", ntohs(address.sin_port)) < 0) return 1;

  /* Its input ends, or a client comes. */
  struct pollfd waits[] = {{.fd = listener, .events = POLLIN}, {.fd = STDIN_FILENO}};
  if (poll(waits, 2, -1) < 0 || !waits[0].revents) return 0;
  int client = accept(listener, NULL, NULL);
  char request[4096];
  if (read(client, request, sizeof request) <= 0) return 1;
  while (splice(STDIN_FILENO, NULL, client, NULL, PIPE_BYTES, 0) > 0) continue;
  return 0;
}
