#include "runner/disk/os/posix/extensions.h"

#include <copyfile.h>
#include <stdio.h>

#include "workspace/os/posix/descriptor.h"

int rename_if_absent(int from_folder, const char *from, int to_folder, const char *to) {
  return problem_of(renameatx_np(from_folder, from, to_folder, to, RENAME_EXCL));
}

void copy_extended_attributes(int from, int to) {
  (void)fcopyfile(from, to, NULL, COPYFILE_ACL | COPYFILE_XATTR);
}
