#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "libproc.h"
#include "sys/sysctl.h"

enum { LARGEST_ENVIRONMENT = 1 << 20, STALE_EVERY = 3, STALE_NS = 20 * 1000 * 1000 };

static ssize_t read_about(pid_t pid, const char *name, void *content, size_t size) {
  char path[64];
  snprintf(path, sizeof path, "/proc/%d/%s", pid, name);
  int file = open(path, O_RDONLY | O_CLOEXEC);
  if (file < 0) return -1;
  ssize_t length = read(file, content, size);
  close(file);
  return length;
}

/* Every process seems new, so none is ruled out by its age. */
static int describe(pid_t pid, struct kinfo_proc *entry) {
  char line[512] = {0};
  if (pid <= 0 || read_about(pid, "stat", line, sizeof line - 1) <= 0) return 0;
  char *field = strrchr(line, ')') + strlen(") ");
  entry->kp_proc.p_pid = pid;
  entry->kp_proc.p_stat = *field++;
  entry->kp_proc.p_starttime.tv_sec = time(NULL);
  entry->kp_eproc.e_ppid = (pid_t)strtol(field, &field, 10);
  entry->kp_eproc.e_pgid = (pid_t)strtol(field, &field, 10);
  return 1;
}

/* On a busy machine, a listing can be out of date before it is read. */
static void sometimes_delay(void) {
  static _Thread_local unsigned listings;
  if (++listings % STALE_EVERY == 0) nanosleep(&(struct timespec){.tv_nsec = STALE_NS}, NULL);
}

static int list_processes(struct kinfo_proc *table, size_t *size) {
  DIR *proc = opendir("/proc");
  if (!proc) return -1;
  size_t count = 0, room = *size / sizeof *table;
  for (struct dirent *entry; count < room && (entry = readdir(proc));)
    count += (size_t)describe((pid_t)strtol(entry->d_name, NULL, 10), &table[count]);
  closedir(proc);
  sometimes_delay();
  *size = count * sizeof *table;
  errno = ENOMEM;
  return count < room ? 0 : -1;
}

int sysctl(const int *name, unsigned length, void *answer, size_t *size, const void *change,
           size_t change_size) {
  (void)length, (void)change, (void)change_size;
  if (name[1] == KERN_PROC) return list_processes(answer, size);
  ssize_t got = answer ? read_about(name[2], "environ", answer, *size) : LARGEST_ENVIRONMENT;
  *size = (size_t)got;
  return got < 0 ? -1 : 0;
}

int proc_pidfdinfo(int pid, int descriptor, int flavor, void *answer, int size) {
  (void)flavor;
  char path[64];
  snprintf(path, sizeof path, "/proc/%d/fd/%d", pid, descriptor);
  struct stat status;
  if (stat(path, &status) != 0 || !S_ISFIFO(status.st_mode)) return 0;
  ((struct pipe_fdinfo *)answer)->pipeinfo.pipe_handle = status.st_ino;
  return size;
}
