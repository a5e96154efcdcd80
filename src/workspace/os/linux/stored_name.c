#include "core/memory.h"
#include "workspace/os/folder.h"

/* Linux cannot be asked. The boundary's own way of comparing covers disks that ignore case. */
char *folder_stored_name(handle folder, const char *name) {
  (void)folder;
  return string_copy(name);
}
