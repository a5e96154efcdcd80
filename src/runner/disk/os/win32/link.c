/* The part of file.h that makes a link again. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "runner/disk/os/file.h"
#include "workspace/os/syntax.h"
#include "workspace/os/win32/native.h"
#include "workspace/os/win32/reparse.h"
#include "workspace/path.h"

#include <winioctl.h>

/* Windows 10 1703 allows it in developer mode. */
enum { WITHOUT_PRIVILEGE = 2 };

static int make_junction(handle folder, const char *name, const char *target) {
  struct opening how = {
      .access = FILE_GENERIC_WRITE, .disposition = FILE_CREATE, .options = FILE_DIRECTORY_FILE};
  handle made;
  int problem = native_open(folder, name, how, &made);
  if (problem) return problem;
  struct buffer data = {0};
  reparse_write_junction(&data, target);
  problem = problem_of(DeviceIoControl((HANDLE)made, FSCTL_SET_REPARSE_POINT, data.data,
                                       (DWORD)data.length, NULL, 0, &(DWORD){0}, NULL));
  buffer_fini(&data);
  handle_close(&made);
  if (problem) (void)folder_remove(folder, name);
  return problem;
}

static int make_symbolic_link(handle folder, const char *name, const char *target, bool to_folder) {
  char *parent = native_path(folder);
  if (!parent) return ENOSYS;
  char *path = path_join(parent, name);
  wide_char *link = native_object_path(path), *units = wide_from_path(target);
  DWORD flags = WITHOUT_PRIVILEGE | (to_folder ? SYMBOLIC_LINK_FLAG_DIRECTORY : 0);
  int problem = problem_of(CreateSymbolicLinkW(link, units, flags));
  free(units);
  free(link);
  free(path);
  free(parent);
  return problem;
}

/* A link to a folder has a folder's mode. */
int file_remake_link(handle folder, const char *name, const char *target, const struct entry *old) {
  if (strlen(target) > PATH_MAX_BYTES) return ENAMETOOLONG;
  bool to_folder = old->mode & 0100;
  if (to_folder && syntax_anchor_length(target) > 0 && !syntax_is_share(target))
    return make_junction(folder, name, target);
  return make_symbolic_link(folder, name, target, to_folder);
}
