#include "backends/runner_image.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"

const struct runner_system runner_systems[] = {
    {"Linux x86_64", "linux-x64"},
    {"Linux amd64", "linux-x64"},
    {"Linux aarch64", "linux-arm64"},
    {"Linux arm64", "linux-arm64"},
    {"Linux armv[78]*", "linux-arm"},
    {"Linux arm", "linux-arm"},
    {"Darwin x86_64", "darwin-x64"},
    {"Darwin arm64", "darwin-arm64"},
    {NULL, NULL},
};

const struct runner_image *runner_images_find(const struct runner_images *images,
                                              const char *platform) {
  const struct runner_image *image = images->first;
  while (image && strcmp(image->platform, platform) != 0) image = image->next;
  return image;
}

const struct runner_image *runner_images_for_system(const struct runner_images *images,
                                                    const char *name) {
  const struct runner_system *each = runner_systems;
  while (each->name && strcmp(each->name, name) != 0) each++;
  return each->name ? runner_images_find(images, each->platform) : NULL;
}

void runner_images_add(struct runner_images *images, const char *platform, const char *hash,
                       const void *bytes, size_t length) {
  if (runner_images_find(images, platform)) return;
  struct runner_image *image = memory_alloc(sizeof *image);
  (void)snprintf(image->platform, sizeof image->platform, "%s", platform);
  (void)snprintf(image->hash, sizeof image->hash, "%s", hash);
  buffer_append(&image->bytes, bytes, length);
  image->next = images->first;
  images->first = image;
}

void runner_images_fini(struct runner_images *images) {
  while (images->first) {
    struct runner_image *image = images->first;
    images->first = image->next;
    buffer_fini(&image->bytes);
    free(image);
  }
}
