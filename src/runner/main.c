/* The runner has four roles. It finds its own file through argv[0], which is an absolute path.
 *
 *   serve [no-new-privileges]   speaks wire/frame.h on stdin and stdout: one socket, or two pipes
 *   supervise [N]               owns one command's process tree at a time; N is the soft limit on
 *                               descriptors that commands get
 *   init                        is PID 1 of a container: reaps orphans, and exits on SIGTERM
 *   check                       prints `ok`, which shows that it can be executed where it lies */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runner/commands/commands.h"
#include "runner/confine/os/ruleset.h"
#include "runner/os/descriptors.h"
#include "runner/os/system.h"
#include "runner/server.h"

static int serve(int argc, char **argv) {
  /* The flag belongs to a thread, so it is set before there is a second. */
  if (argc > 2 && strcmp(argv[2], "no-new-privileges") == 0 && !privileges_forbid_new()) {
    perror("set no-new-privileges");
    return EXIT_FAILURE;
  }
  return server_main(program_path(argv[0]));
}

int main(int argc, char **argv) {
  const char *role = argc > 1 ? argv[1] : "";
  if (strcmp(role, "serve") == 0) return serve(argc, argv);
  if (strcmp(role, "supervise") == 0) {
    if (argc > 2) descriptors_set_limit(strtoull(argv[2], NULL, 10));
    return supervisor_main();
  }
  if (strcmp(role, "init") == 0) return init_main();
  if (strcmp(role, "check") == 0) return puts("ok") < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
  (void)fputs("This program is started by koishi-plugin-chatluna-environment.\n", stderr);
  return EXIT_FAILURE;
}
