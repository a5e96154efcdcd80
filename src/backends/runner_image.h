/* The runner's executables, which JS reads from the package and hands over once. */
#pragma once

#include "core/buffer.h"

struct runner_image {
  char platform[32]; /* "linux-x64", as Node spells both parts; a loader has "loader/" first */
  char hash[33];     /* hexadecimal; names the cached file */
  struct buffer bytes;
  struct runner_image *next;
};

struct runner_system {
  const char *name; /* as `uname -sm` or a container's image spells it; a pattern for sh */
  const char *platform;
};

/* Which runner fits which system. It ends with a NULL name. */
extern const struct runner_system runner_systems[];

/* All zeroes is an empty set. Images live as long as the driver. */
struct runner_images {
  struct runner_image *first;
};

/* NULL if the package has none for that platform. */
const struct runner_image *runner_images_find(const struct runner_images *, const char *platform);
/* The same, for one of the `runner_systems` by its exact name. */
const struct runner_image *runner_images_for_system(const struct runner_images *, const char *name);
/* A platform that is present keeps its image. */
void runner_images_add(struct runner_images *, const char *platform, const char *hash,
                       const void *bytes, size_t length);
void runner_images_fini(struct runner_images *);
