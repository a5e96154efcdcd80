#include "runner/disk/os/posix/extensions.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "core/memory.h"
#include "runner/disk/os/file.h"
#include "workspace/os/posix/descriptor.h"

enum { NO_REPLACE = 1, CLONE_FILE = 0x40049409, MAX_ATTRIBUTE_BYTES = 64 * 1024 };

int rename_if_absent(int from_folder, const char *from, int to_folder, const char *to) {
  return problem_of(syscall(SYS_renameat2, from_folder, from, to_folder, to, NO_REPLACE));
}

int file_clone(handle from, handle folder, const char *name) {
  handle to;
  int problem = file_create(folder, name, true, &to);
  if (problem) return problem;
  problem = problem_of(syscall(SYS_ioctl, (int)to, CLONE_FILE, (int)from));
  handle_close(&to);
  if (problem) (void)file_remove(folder, name);
  return problem;
}

void file_start_writeback(handle file) {
  (void)sync_file_range((int)file, 0, 0, SYNC_FILE_RANGE_WRITE);
}

void folder_sync_disk(handle folder) {
  handle readable;
  if (descriptor_open(folder, ".", O_RDONLY | O_DIRECTORY, 0, &readable)) return;
  (void)syscall(SYS_syncfs, (int)readable);
  handle_close(&readable);
}

/* Capabilities and signatures vouch for the old contents, so they stay behind. */
static bool carries_over(const char *name) {
  return strncmp(name, "security.", strlen("security.")) != 0 ||
         strcmp(name, "security.selinux") == 0 || strcmp(name, "security.NTACL") == 0;
}

void copy_extended_attributes(int from, int to) {
  /* A new file inherits its folder's list, which may admit more people than the old file did. */
  (void)fremovexattr(to, "system.posix_acl_access");
  if (flistxattr(from, NULL, 0) <= 0) return;
  char *names = memory_alloc(MAX_ATTRIBUTE_BYTES), *value = memory_alloc(MAX_ATTRIBUTE_BYTES);
  ssize_t length = flistxattr(from, names, MAX_ATTRIBUTE_BYTES);
  for (const char *name = names; name - names < length; name += strlen(name) + 1) {
    ssize_t size = carries_over(name) ? fgetxattr(from, name, value, MAX_ATTRIBUTE_BYTES) : -1;
    if (size >= 0) (void)fsetxattr(to, name, value, (size_t)size, 0);
  }
  free(value);
  free(names);
}
