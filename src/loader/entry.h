#pragma once

#include <stdint.h>

/* What getdents64 gives. readdir() would bring in malloc. */
struct folder_entry {
  uint64_t inode, offset;
  uint16_t length;
  uint8_t type;
  char name[];
};
