#include "backends/ssh/platform.h"

#include <string.h>

static const struct {
  const char *uname_prefix;
  const char *platform;
} platforms[] = {
    {"Linux x86_64", "linux-x64"},    {"Linux aarch64", "linux-arm64"},
    {"Linux arm64", "linux-arm64"},   {"Linux armv7", "linux-arm"},
    {"Linux armv8", "linux-arm"},     {"Darwin x86_64", "darwin-x64"},
    {"Darwin arm64", "darwin-arm64"},
};

const struct runner_image *ssh_runner_for(const struct runner_images *images, const char *uname) {
  for (size_t index = 0; index < COUNT_OF(platforms); index++) {
    const char *prefix = platforms[index].uname_prefix;
    if (strncmp(uname, prefix, strlen(prefix)) == 0) {
      return runner_images_find(images, platforms[index].platform);
    }
  }
  return NULL;
}
