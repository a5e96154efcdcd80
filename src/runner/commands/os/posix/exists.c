#include "runner/commands/os/exists.h"

#include <sys/stat.h>

bool path_exists(const char *path) {
  struct stat status;
  return lstat(path, &status) == 0;
}
