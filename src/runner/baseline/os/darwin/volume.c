#include "runner/baseline/os/volume.h"

#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include "workspace/os/posix/descriptor.h"

enum volume_kind volume_kind_of(handle folder) {
  struct statfs status;
  if (fstatfs((int)folder, &status) < 0) return VOLUME_REMOTE;
  const char *type = status.f_fstypename;
  if (strcmp(type, "devfs") == 0 || strcmp(type, "autofs") == 0) return VOLUME_VIRTUAL;
  return (status.f_flags & MNT_LOCAL) && !strstr(type, "fuse") ? VOLUME_LOCAL : VOLUME_REMOTE;
}

bool volume_starts_at(handle folder, bool is_other_device) {
  (void)folder;
  return is_other_device;
}

int file_open_unnoticed(handle folder, const char *name, handle *opened, struct entry *entry) {
  struct stat status;
  *opened = NO_HANDLE;
  if (fstatat((int)folder, name, &status, AT_SYMLINK_NOFOLLOW) < 0) return errno;
  if (status.st_flags & SF_DATALESS) return EACCES;
  int problem = descriptor_open_to_read(folder, name, O_NONBLOCK, opened);
  return problem ? problem : handle_stat(*opened, entry);
}

/* APFS clones only whole files. */
int file_append_clone(handle file, uint64_t offset, handle source) {
  (void)file, (void)offset, (void)source;
  return ENOTSUP;
}
