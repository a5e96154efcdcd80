/* A tree as a stream of records. It does no I/O. Each record has seven big-endian 32-bit numbers
 * (type, mode, the time's seconds in two, its nanoseconds, the lengths of the name and of the
 * target), and then the name and the target. */
#pragma once

#include <stddef.h>

#include "workspace/os/folder.h"

enum record_type {
  RECORD_FILE = 1,  /* pieces follow, each after its length; the first short one is the last */
  RECORD_FOLDER,    /* its entries follow */
  RECORD_END,       /* of a folder */
  RECORD_LINK,      /* its mode is executable if it leads to a folder of the tree */
  RECORD_HARD_LINK, /* the target is an earlier file's path from the top */
};

enum {
  ARCHIVE_HEADER_BYTES = 28,
  ARCHIVE_LENGTH_BYTES = 4,
  ARCHIVE_MAX_PIECE = 64 * 1024,
  ARCHIVE_MAX_NAME = 1024,
};

/* The name and then the target follow it. */
struct archive_header {
  enum record_type type;
  uint32_t mode;
  struct file_time modified;
  size_t name_length, target_length;
};

void archive_put_header(void *bytes, const struct archive_header *);
/* Returns false for one that no runner of ours sends. */
bool archive_get_header(const void *bytes, struct archive_header *);

/* Whether this system takes it for one entry of a folder, under just that name. */
bool archive_is_name(const char *name);
/* For a link whose folder lies `depth` below the top, among links that all pass this test. */
bool archive_link_stays_inside(const char *target, size_t depth);
