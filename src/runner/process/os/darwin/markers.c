#include "runner/process/os/darwin/markers.h"

#include <libproc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysctl.h>
#include <unistd.h>

#include "core/memory.h"
#include "runner/process/environment.h"

#define VARIABLE "CHATLUNA_COMMAND"

enum { NO_PIPE = 0 };

/* Global, because a supervisor has one command at a time. */
static struct {
  time_t since; /* zero if never */
  uint64_t output, errors;
  char assignment[80];
} markers;

/* The kernel's name for one end of a pipe, which is the same in every process that holds it. */
static uint64_t pipe_end(pid_t pid, int descriptor) {
  struct pipe_fdinfo info;
  int size = proc_pidfdinfo(pid, descriptor, PROC_PIDFDPIPEINFO, &info, sizeof info);
  return size == (int)sizeof info ? info.pipeinfo.pipe_handle : NO_PIPE;
}

void markers_set(const int standard[3], cJSON *env) {
  markers.since = time(NULL);
  markers.output = pipe_end(getpid(), standard[STDOUT_FILENO]);
  markers.errors = pipe_end(getpid(), standard[STDERR_FILENO]);
  snprintf(markers.assignment, sizeof markers.assignment, VARIABLE "=%d.%ld", getpid(),
           markers.since);
  environment_set(env, VARIABLE, markers.assignment + strlen(VARIABLE "="));
}

static bool writes_to_our_pipe(pid_t pid, int descriptor) {
  uint64_t end = pipe_end(pid, descriptor);
  return end != NO_PIPE && (end == markers.output || end == markers.errors);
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

bool markers_possible(time_t started) {
  return markers.since != 0 && started >= markers.since;
}

bool markers_found(pid_t pid) {
  return writes_to_our_pipe(pid, STDOUT_FILENO) || writes_to_our_pipe(pid, STDERR_FILENO) ||
         environment_holds(pid, markers.assignment, strlen(markers.assignment) + 1);
}

bool markers_name_supervisor(pid_t pid, pid_t supervisor) {
  char start[sizeof markers.assignment];
  int length = snprintf(start, sizeof start, VARIABLE "=%d.", supervisor);
  return environment_holds(pid, start, (size_t)length);
}
