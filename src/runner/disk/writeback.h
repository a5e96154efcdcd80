/* Has the disk work on a file while the rest of it arrives. Otherwise it would all be written by
 * the last sync or, where there is none, by a rename that replaces a file. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

#include "runner/disk/os/file.h"

struct writeback {
  handle file;
  bool is_durable; /* it is synced, which also empties the disk's own cache */

  /* Private. */
  uint64_t begun_bytes;
  atomic_bool is_syncing; /* on another thread */
  int problem;            /* of such a sync; the system may report it only once */
};

/* `size` is how much has been written so far. */
void writeback_advance(struct writeback *, uint64_t size);
/* Call it before the file is closed. Returns 0 or an errno value, once a durable file that
 * `is_whole` is on the disk. */
int writeback_finish(struct writeback *, bool is_whole);
