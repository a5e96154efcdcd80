#include "runner/disk/os/posix/extensions.h"

#include <copyfile.h>
#include <stdio.h>
#include <sys/clonefile.h>
#include <unistd.h>

#include "runner/disk/os/file.h"
#include "workspace/os/posix/descriptor.h"

int rename_if_absent(int from_folder, const char *from, int to_folder, const char *to) {
  return problem_of(renameatx_np(from_folder, from, to_folder, to, RENAME_EXCL));
}

int file_clone(handle from, handle folder, const char *name) {
  return problem_of(fclonefileat((int)from, (int)folder, name, CLONE_NOOWNERCOPY));
}

void file_start_writeback(handle file) {
  (void)file;
}

void folder_sync_disk(handle folder) {
  (void)folder;
  sync();
}

void copy_extended_attributes(int from, int to) {
  (void)fcopyfile(from, to, NULL, COPYFILE_ACL | COPYFILE_XATTR);
}
