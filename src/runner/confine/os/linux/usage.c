#include "runner/confine/os/usage.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include "core/attributes.h"
#include "runner/disk/disk.h"
#include "runner/process/os/posix/process.h"

enum { BLOCK_BYTES = 512, MAX_OPEN_FILES = 8192 };

static uint64_t memory_of(pid_t pid) {
  static const char *const fields[] = {"\nRssAnon:", "\nRssShmem:", "\nVmSwap:"};
  char path[32];
  snprintf(path, sizeof path, "/proc/%d/status", pid);
  struct buffer status = {0};
  disk_read(path, &status);
  uint64_t kilobytes = 0;
  for (size_t i = 0; i < COUNT_OF(fields); i++) {
    const char *line = strstr(buffer_string(&status), fields[i]);
    if (line) kilobytes += strtoull(line + strlen(fields[i]), NULL, 10);
  }
  buffer_fini(&status);
  return kilobytes * 1024;
}

/* A child inherits its parent's files, so `seen` keeps each from counting twice. */
static bool is_new(struct buffer *seen, const struct stat *file) {
  uint64_t identity[] = {file->st_dev, file->st_ino};
  for (size_t at = 0; at < seen->length; at += sizeof identity)
    if (memcmp(seen->data + at, identity, sizeof identity) == 0) return false;
  buffer_append(seen, identity, sizeof identity);
  return true;
}

/* One that is open only for reading counts too, since it may have been written first. */
static uint64_t unnamed_bytes_of(pid_t pid, struct buffer *seen) {
  char path[32];
  snprintf(path, sizeof path, "/proc/%d/fd", pid);
  DIR *files = opendir(path);
  if (!files) return 0;
  uint64_t bytes = 0;
  for (struct dirent *entry; (entry = readdir(files));) {
    struct stat file;
    if (fstatat(dirfd(files), entry->d_name, &file, 0) == 0 && S_ISREG(file.st_mode) &&
        file.st_nlink == 0 && file.st_blocks > 0 && is_new(seen, &file))
      bytes += (uint64_t)file.st_blocks * BLOCK_BYTES;
  }
  closedir(files);
  return bytes;
}

struct usage usage_measure(void) {
  struct usage usage = {0};
  struct buffer seen = {0};
  size_t count;
  struct process *processes = process_list_descendants(getpid(), &count);
  for (size_t i = 0; i < count; i++) {
    usage.threads += processes[i].threads;
    usage.memory_bytes += memory_of(processes[i].pid);
    usage.unnamed_bytes += unnamed_bytes_of(processes[i].pid, &seen);
  }
  free(processes);
  buffer_fini(&seen);
  return usage;
}

static bool lower(int resource, rlim_t most) {
  struct rlimit limit;
  if (getrlimit(resource, &limit) != 0) return false;
  if (limit.rlim_cur > most) limit.rlim_cur = most;
  if (limit.rlim_max > most) limit.rlim_max = most;
  return setrlimit(resource, &limit) == 0;
}

/* At 0, Linux would still start a crash reporter, which writes files. At 1 it does not. */
static bool forbid_core_dumps(void) {
  return setrlimit(RLIMIT_CORE, &(struct rlimit){1, 1}) == 0 || lower(RLIMIT_CORE, 0);
}

/* A fork bomb can outrun the supervisor's count. Linux counts all of the account's threads, which
 * are at most all of the system's, and exempts root. */
static bool limit_new_threads(uint64_t threads) {
  struct sysinfo system;
  return sysinfo(&system) != 0 || lower(RLIMIT_NPROC, system.procs + threads);
}

bool usage_limit_each(uint64_t memory_bytes, uint64_t file_bytes, uint64_t threads) {
  /* Programs map more than they touch. Linux ignores RLIMIT_RSS, but `sort` fits itself into it. */
  return lower(RLIMIT_DATA, memory_bytes * 4) && lower(RLIMIT_RSS, memory_bytes / 2) &&
         lower(RLIMIT_FSIZE, file_bytes) && lower(RLIMIT_NOFILE, MAX_OPEN_FILES) &&
         limit_new_threads(threads * 2) && forbid_core_dumps();
}
