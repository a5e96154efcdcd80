#include "runner/process/os/posix/process.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "core/buffer.h"

enum { FIELDS_BEFORE_THREADS = 14 }; /* after the group */

/* The line starts "pid (name) state parent group", and the name may hold anything. */
static bool read_process(int proc, pid_t pid, struct process *process) {
  char path[32], line[512];
  snprintf(path, sizeof path, "%d/stat", pid);
  int file = openat(proc, path, O_RDONLY | O_CLOEXEC);
  if (file < 0) return false;
  ssize_t length = read(file, line, sizeof line - 1);
  close(file);
  if (length <= 0) return false;
  line[length] = '\0';

  char *field = strrchr(line, ')');
  if (!field || strlen(field) < sizeof ") S ") return false;
  process->pid = pid;
  process->parent = (pid_t)strtol(field + strlen(") S "), &field, 10);
  process->group = (pid_t)strtol(field, &field, 10);
  for (int i = 0; i < FIELDS_BEFORE_THREADS; i++) (void)strtoll(field, &field, 10);
  process->threads = strtoul(field, NULL, 10);
  return true;
}

/* The numbers in another namespace's /proc would name the wrong processes. */
static bool is_our_namespace(int proc) {
  char self[16] = {0};
  return readlinkat(proc, "self", self, sizeof self - 1) > 0 && strtol(self, NULL, 10) == getpid();
}

struct process *process_list(size_t *count) {
  struct buffer processes = {0};
  DIR *proc = opendir("/proc");
  if (proc && is_our_namespace(dirfd(proc))) {
    for (struct dirent *entry; (entry = readdir(proc));) {
      pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
      struct process process;
      if (pid > 0 && read_process(dirfd(proc), pid, &process))
        buffer_append(&processes, &process, sizeof process);
    }
  }
  if (proc) closedir(proc);
  *count = processes.length / sizeof(struct process);
  return (void *)processes.data;
}

void process_adopt_orphans(void) {
  prctl(PR_SET_CHILD_SUBREAPER, 1L, 0L, 0L, 0L);
}

void process_signal_when_orphaned(int signal_number) {
  prctl(PR_SET_PDEATHSIG, (long)signal_number, 0L, 0L, 0L);
}

bool process_has_distant_orphans(void) {
  return false;
}

void process_kill_distant_orphans(pid_t supervisor) {
  (void)supervisor;
}
