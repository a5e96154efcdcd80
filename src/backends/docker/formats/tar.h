/* As much of tar as the archive endpoints need. It does no I/O. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "core/buffer.h"

struct tar_entry {
  const char *path; /* absolute, of any length */
  bool is_directory;
  unsigned mode;
  uint32_t uid, gid;
  const struct buffer *content; /* of a file */
};

void tar_add(struct buffer *archive, const struct tar_entry *);
void tar_finish(struct buffer *archive);

/* Appends the content of the archive's first entry, and says whether that is a complete file. */
bool tar_read_file(const struct buffer *archive, struct buffer *content);
