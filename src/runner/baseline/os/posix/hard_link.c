/* Nothing can keep the time of a file's last change. */
#include "runner/baseline/os/volume.h"
#include "runner/disk/os/file.h"

int hard_link_make(handle folder, const char *name, handle to_folder, const char *to) {
  return file_make_hard_link(folder, name, to_folder, to);
}

void hard_link_remove(handle folder, const char *name) {
  (void)file_remove(folder, name);
}
