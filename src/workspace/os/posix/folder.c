#include "workspace/os/folder.h"

#include <dirent.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/memory.h"
#include "workspace/os/posix/descriptor.h"
#include "workspace/path.h"

#ifdef __APPLE__
#define st_mtim st_mtimespec
#define st_ctim st_ctimespec
#define O_PASS_THROUGH O_RDONLY
#else
#define O_PASS_THROUGH O_PATH
#endif

void handle_close(handle *opened) {
  if (*opened != NO_HANDLE) (void)close((int)*opened);
  *opened = NO_HANDLE;
}

static enum entry_type type_of(mode_t mode) {
  switch (mode & S_IFMT) {
  case S_IFREG: return ENTRY_FILE;
  case S_IFDIR: return ENTRY_FOLDER;
  case S_IFLNK: return ENTRY_LINK;
  case S_IFIFO: return ENTRY_PIPE;
  case S_IFSOCK: return ENTRY_SOCKET;
  case S_IFCHR:
  case S_IFBLK: return ENTRY_DEVICE;
  default: return ENTRY_UNKNOWN;
  }
}

static struct entry entry_of(const struct stat *status) {
  return (struct entry){
      .type = type_of(status->st_mode),
      .mode = status->st_mode & 07777,
      .owner = status->st_uid,
      .group = status->st_gid,
      .links = (uint32_t)status->st_nlink,
      .size = (uint64_t)status->st_size,
      .device = (uint64_t)status->st_dev,
      .number = status->st_ino,
      .modified = {status->st_mtim.tv_sec, (int32_t)status->st_mtim.tv_nsec},
      .changed = {status->st_ctim.tv_sec, (int32_t)status->st_ctim.tv_nsec},
  };
}

int handle_stat(handle opened, struct entry *entry) {
  struct stat status;
  if (fstat((int)opened, &status) < 0) return errno;
  *entry = entry_of(&status);
  return 0;
}

int folder_stat(handle folder, const char *name, struct entry *entry) {
  struct stat status;
  if (fstatat((int)folder, name, &status, AT_SYMLINK_NOFOLLOW) < 0) return errno;
  *entry = entry_of(&status);
  return 0;
}

char *folder_anchor_alias(const char *anchor) {
  (void)anchor;
  return NULL;
}

int folder_open_anchor(const char *anchor, handle *opened) {
  return folder_open(AT_FDCWD, anchor, opened);
}

int folder_open(handle folder, const char *name, handle *opened) {
  return descriptor_open(folder, name, O_PASS_THROUGH | O_DIRECTORY, 0, opened);
}

int folder_read_link(handle folder, const char *name, char **target) {
  char bytes[PATH_MAX_BYTES];
  ssize_t length = readlinkat((int)folder, name, bytes, sizeof bytes);
  if (length < 0) return errno;
  if ((size_t)length == sizeof bytes) return ENAMETOOLONG;
  *target = string_copy_n(bytes, (size_t)length);
  return 0;
}

int folder_check_writable(handle folder, const char *name) {
  return problem_of(faccessat((int)folder, name, W_OK, 0));
}

static int visit_entries(DIR *stream, folder_visitor *visit, void *context) {
  for (;;) {
    errno = 0;
    const struct dirent *found = readdir(stream);
    if (!found) return errno;
    if (!path_is_name(found->d_name)) continue;
    if (!visit(context, found->d_name, type_of(DTTOIF(found->d_type)))) return 0;
  }
}

int folder_each(handle folder, folder_visitor *visit, void *context) {
  handle readable;
  int problem = descriptor_open_to_read(folder, ".", O_DIRECTORY, &readable);
  if (problem) return problem;
  DIR *stream = fdopendir((int)readable);
  if (!stream) {
    problem = errno;
    handle_close(&readable);
    return problem;
  }
  problem = visit_entries(stream, visit, context);
  (void)closedir(stream);
  return problem;
}

int folder_make(handle folder, const char *name) {
  return problem_of(mkdirat((int)folder, name, 0777));
}

static int check_private(int folder) {
  struct stat status;
  if (fstat(folder, &status) < 0) return errno;
  if (status.st_uid != geteuid()) return EPERM;
  if ((status.st_mode & 0777) == S_IRWXU) return 0;
  /* Some file systems accept a mode and ignore it. */
  if (fchmod(folder, S_IRWXU) < 0 || fstat(folder, &status) < 0) return errno;
  return (status.st_mode & 0777) == S_IRWXU ? 0 : EPERM;
}

int folder_make_private(handle folder, const char *name) {
  if (mkdirat((int)folder, name, S_IRWXU) < 0 && errno != EEXIST) return errno;
  handle made;
  int problem = descriptor_open(folder, name, O_RDONLY | O_DIRECTORY, 0, &made);
  if (!problem) problem = check_private((int)made);
  if (!problem) problem = folder_check_writable(made, ".");
  handle_close(&made);
  return problem;
}

int folder_remove(handle folder, const char *name) {
  return problem_of(unlinkat((int)folder, name, AT_REMOVEDIR));
}

void folder_sync(handle folder) {
  handle readable;
  if (descriptor_open(folder, ".", O_RDONLY | O_DIRECTORY, 0, &readable)) return;
  (void)fsync((int)readable);
  handle_close(&readable);
}
