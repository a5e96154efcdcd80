/* The lock is on one byte far past the file's end, where it stops no reader. A lock does not
 * name its holder, so a file beside it does. */
#include "runner/process/os/lockfile.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "runner/disk/disk.h"
#include "runner/disk/os/file.h"
#include "runner/process/os/win32/process.h"
#include "workspace/os/win32/native.h"
#include "workspace/problem.h"

enum { WAIT_WITHOUT_HOLDER_MS = 50, LOCKED_BYTE_HIGH = 1 };

struct lockfile {
  handle file;
};

struct lockfile_watch {
  char *path;
  HANDLE holder; /* NULL once it has ended, or if it cannot be opened */
};

static bool lock_byte(handle file, DWORD flags) {
  return LockFileEx((HANDLE)file, flags, 0, 1, 0, &(OVERLAPPED){.OffsetHigh = LOCKED_BYTE_HIGH});
}

/* Closing the file would unlock it too, but only when the system gets round to it. */
static void unlock_byte(handle file) {
  UnlockFileEx((HANDLE)file, 0, 1, 0, &(OVERLAPPED){.OffsetHigh = LOCKED_BYTE_HIGH});
}

struct lockfile *lockfile_take(const char *path, struct error *error) {
  struct opening how = {.access = FILE_GENERIC_WRITE, .disposition = FILE_OPEN_IF};
  handle file;
  int problem = native_open(NO_HANDLE, path, how, &file);
  if (!problem) problem = problem_of(lock_byte(file, LOCKFILE_EXCLUSIVE_LOCK));
  if (problem) {
    problem_report(&(struct subject){"lock", path, error}, problem);
    handle_close(&file);
    return NULL;
  }
  struct lockfile *lock = memory_alloc(sizeof *lock);
  lock->file = file;
  return lock;
}

static char *holder_path(const char *path) {
  return string_format("%s.holder", path);
}

void lockfile_announce(struct lockfile *lock, const char *path) {
  (void)lock;
  char *file = holder_path(path), *id = string_format("%lu\n", GetCurrentProcessId());
  disk_create(file, id);
  free(id);
  free(file);
}

bool lockfile_append(struct lockfile *lock, const char *text) {
  return SetFilePointerEx((HANDLE)lock->file, (LARGE_INTEGER){.QuadPart = 0}, NULL, FILE_END) &&
         !file_write(lock->file, text, strlen(text));
}

void lockfile_release(struct lockfile *lock) {
  unlock_byte(lock->file);
  handle_close(&lock->file);
  free(lock);
}

/* Those who only look take a shared lock, so none mistakes another for the holder. */
bool lockfile_is_held(const char *path) {
  handle file;
  int problem = native_open(NO_HANDLE, path, (struct opening){.access = FILE_READ_DATA}, &file);
  if (problem) return problem != ENOENT;
  bool is_free = lock_byte(file, LOCKFILE_FAIL_IMMEDIATELY);
  if (is_free) unlock_byte(file);
  handle_close(&file);
  return !is_free;
}

/* An open process keeps its id. So if the lock is held afterwards, this is its holder. */
static HANDLE open_holder(const char *path) {
  char *file = holder_path(path);
  struct buffer id = {0};
  disk_read(file, &id);
  HANDLE holder = OpenProcess(SYNCHRONIZE | PROCESS_QUERY_LIMITED_INFORMATION, FALSE,
                              strtoul(buffer_string(&id), NULL, 10));
  buffer_fini(&id);
  free(file);
  if (holder && lockfile_is_held(path)) return holder;
  process_close(&holder);
  return NULL;
}

/* It is asked only in a sandbox, and none runs Windows. */
size_t lockfile_count_processes(const char *path) {
  (void)path;
  return 0;
}

void lockfile_stop_holder(const char *path) {
  HANDLE holder = open_holder(path);
  HANDLE stop = holder ? process_stop_event(holder) : NULL;
  if (stop) SetEvent(stop);
  process_close(&stop);
  process_close(&holder);
}

struct lockfile_watch *lockfile_watch_new(const char *path) {
  struct lockfile_watch *watch = memory_alloc(sizeof *watch);
  *watch = (struct lockfile_watch){string_copy(path), open_holder(path)};
  return watch;
}

/* A job is its supervisor's last command, so the supervisor ends right after the release. */
bool lockfile_watch_is_held(struct lockfile_watch *watch, handle *release, uint64_t *within_ms) {
  if (watch->holder && WaitForSingleObject(watch->holder, 0) != WAIT_TIMEOUT) {
    process_close(&watch->holder);
  }
  *release = watch->holder ? (handle)watch->holder : NO_HANDLE;
  *within_ms = watch->holder ? UINT64_MAX : WAIT_WITHOUT_HOLDER_MS;
  return watch->holder || lockfile_is_held(watch->path);
}

void lockfile_watch_free(struct lockfile_watch *watch) {
  process_close(&watch->holder);
  free(watch->path);
  free(watch);
}
