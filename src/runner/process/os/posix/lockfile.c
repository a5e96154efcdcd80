/* The lock is a record lock, which also names its holder. Beside it lies a FIFO, the bell, that
 * only the holder has open for writing: watchers see it hang up. */
#include "runner/process/os/lockfile.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/memory.h"
#include "runner/os/thread.h"
#include "runner/process/os/posix/process.h"
#include "workspace/problem.h"

enum { WAIT_WITH_BELL_MS = 1000, WAIT_WITHOUT_BELL_MS = 50, NO_HOLDER = -1 };

struct lockfile {
  int file, bell;
};

struct lockfile_watch {
  char *path;
  int bell; /* -1 once it has rung, or on a file system without FIFOs */
  bool was_held;
  uint64_t due_ms;
};

static int open_bell(const char *path, int access_mode) {
  char *bell_path = string_format("%s.bell", path);
  if (access_mode == O_RDWR) mkfifo(bell_path, 0600);
  int bell = open(bell_path, access_mode | O_NONBLOCK | O_CLOEXEC);
  free(bell_path);
  return bell;
}

struct lockfile *lockfile_take(const char *path, struct error *error) {
  struct flock whole = {.l_type = F_WRLCK, .l_whence = SEEK_SET};
  int file = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
  if (file < 0 || fcntl(file, F_SETLKW, &whole) != 0) {
    problem_report(&(struct subject){"lock", path, error}, errno);
    if (file >= 0) close(file);
    return NULL;
  }
  struct lockfile *lock = memory_alloc(sizeof *lock);
  *lock = (struct lockfile){.file = file, .bell = -1};
  return lock;
}

void lockfile_announce(struct lockfile *lock, const char *path) {
  lock->bell = open_bell(path, O_RDWR);
}

bool lockfile_append(struct lockfile *lock, const char *text) {
  size_t length = strlen(text);
  return write(lock->file, text, length) == (ssize_t)length;
}

void lockfile_release(struct lockfile *lock) {
  close(lock->file);
  if (lock->bell >= 0) close(lock->bell);
  free(lock);
}

/* Zero is a holder in another PID namespace. */
static pid_t find_holder(const char *path) {
  int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (file < 0) return errno == ENOENT ? NO_HOLDER : 0;
  struct flock lock = {.l_type = F_RDLCK, .l_whence = SEEK_SET};
  bool held = fcntl(file, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
  close(file);
  if (!held) return NO_HOLDER;
  return lock.l_pid > 0 ? lock.l_pid : 0;
}

bool lockfile_is_held(const char *path) {
  return find_holder(path) != NO_HOLDER;
}

size_t lockfile_count_processes(const char *path) {
  pid_t holder = find_holder(path);
  return holder > 1 ? process_count_descendants(holder) : 0;
}

void lockfile_stop_holder(const char *path) {
  pid_t holder = find_holder(path);
  if (holder <= 1 || kill(holder, SIGTERM) != 0) return;
  /* The job may be keeping its supervisor stopped. */
  process_kill_descendants(holder, NULL);
  kill(holder, SIGCONT);
}

struct lockfile_watch *lockfile_watch_new(const char *path) {
  struct lockfile_watch *watch = memory_alloc(sizeof *watch);
  watch->path = string_copy(path);
  watch->bell = open_bell(path, O_RDONLY);
  return watch;
}

bool lockfile_watch_is_held(struct lockfile_watch *watch, handle *release, uint64_t *within_ms) {
  if (poll(&(struct pollfd){.fd = watch->bell, .events = POLLIN}, 1, 0) > 0) {
    close(watch->bell);
    watch->bell = -1;
    watch->due_ms = 0;
  }
  uint64_t now_ms = clock_now_ms();
  if (now_ms >= watch->due_ms) {
    pid_t holder = find_holder(watch->path);
    /* A holder whose file was removed still has the bell, and is about to put the file back. */
    bool is_removed = holder == NO_HOLDER && watch->was_held && watch->bell >= 0 &&
                      access(watch->path, F_OK) != 0;
    if (holder == NO_HOLDER && !is_removed) return false;
    watch->was_held = true;
    /* A job can stop its supervisor, and one from an earlier runner is not our child. */
    if (holder > 1) kill(holder, SIGCONT);
    /* All watches fall due together, so that their number does not multiply the wake-ups. */
    uint64_t interval_ms = watch->bell >= 0 ? WAIT_WITH_BELL_MS : WAIT_WITHOUT_BELL_MS;
    watch->due_ms = now_ms - now_ms % interval_ms + interval_ms;
  }
  *release = watch->bell;
  *within_ms = watch->due_ms - now_ms;
  return true;
}

void lockfile_watch_free(struct lockfile_watch *watch) {
  if (watch->bell >= 0) close(watch->bell);
  free(watch->path);
  free(watch);
}
