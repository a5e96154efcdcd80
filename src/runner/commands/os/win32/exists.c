#include "runner/commands/os/exists.h"

#include "workspace/os/folder.h"
#include "workspace/os/win32/native.h"

bool path_exists(const char *path) {
  handle entry;
  bool exists = !native_open(NO_HANDLE, path, (struct opening){0}, &entry);
  handle_close(&entry);
  return exists;
}
