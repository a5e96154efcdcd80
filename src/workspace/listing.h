/* The names in a folder, sorted by their bytes. */
#pragma once

#include "core/buffer.h"
#include "workspace/os/folder.h"

enum { LISTING_MAX_ENTRIES = 1000000 };

struct listing {
  size_t count;
  bool incomplete; /* the folder has more than LISTING_MAX_ENTRIES */
  const char **names;
  struct buffer records; /* for each entry: its type in one byte, its name and a NUL */
};

/* Returns 0 or an errno value. Release the listing with listing_fini() either way. */
int listing_read(struct listing *, handle folder);
/* Asks the disk only where the listing did not say. ENTRY_UNKNOWN if that fails. */
enum entry_type listing_type(const struct listing *, size_t index, handle folder);
void listing_fini(struct listing *);
