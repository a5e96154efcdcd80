#include "runner/commands/os/darwin/traces.h"

#include <libproc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysctl.h>
#include <unistd.h>

#include "core/memory.h"
#include "runner/commands/environment.h"

#define VARIABLE "CHATLUNA_COMMAND"

enum { NO_PIPE = 0 };

/* Global, because a supervisor has one command at a time. */
static struct {
  time_t laid; /* zero if never */
  uint64_t output, errors;
  char assignment[80];
} traces;

/* The kernel's name for one end of a pipe, which is the same in every process that holds it. */
static uint64_t pipe_end(pid_t pid, int descriptor) {
  struct pipe_fdinfo info;
  int size = proc_pidfdinfo(pid, descriptor, PROC_PIDFDPIPEINFO, &info, sizeof info);
  return size == (int)sizeof info ? info.pipeinfo.pipe_handle : NO_PIPE;
}

void traces_lay(const int standard[3], cJSON *env) {
  traces.laid = time(NULL);
  traces.output = pipe_end(getpid(), standard[STDOUT_FILENO]);
  traces.errors = pipe_end(getpid(), standard[STDERR_FILENO]);
  snprintf(traces.assignment, sizeof traces.assignment, VARIABLE "=%d.%ld", getpid(), traces.laid);
  environment_set(env, VARIABLE, traces.assignment + strlen(VARIABLE "="));
}

static bool writes_to_our_pipe(pid_t pid, int descriptor) {
  uint64_t end = pipe_end(pid, descriptor);
  return end != NO_PIPE && (end == traces.output || end == traces.errors);
}

/* The answer is a count, then the path, arguments and variables, each ending with a NUL. */
static bool environment_holds(pid_t pid, const char *text, size_t length) {
  int name[] = {CTL_KERN, KERN_PROCARGS2, pid};
  size_t size = 0;
  if (sysctl(name, COUNT_OF(name), NULL, &size, NULL, 0) != 0) return false;
  char *strings = memory_alloc(size);
  bool found = sysctl(name, COUNT_OF(name), strings, &size, NULL, 0) == 0 &&
               memmem(strings, size, text, length);
  free(strings);
  return found;
}

bool traces_possible(time_t started) {
  return traces.laid != 0 && started >= traces.laid;
}

bool traces_found(pid_t pid) {
  return writes_to_our_pipe(pid, STDOUT_FILENO) || writes_to_our_pipe(pid, STDERR_FILENO) ||
         environment_holds(pid, traces.assignment, strlen(traces.assignment) + 1);
}

bool traces_name_supervisor(pid_t pid, pid_t supervisor) {
  char start[sizeof traces.assignment];
  int length = snprintf(start, sizeof start, VARIABLE "=%d.", supervisor);
  return environment_holds(pid, start, (size_t)length);
}
