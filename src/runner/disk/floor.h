/* The floor: free space that the runner's own writes leave to the rest of the machine. It is the
 * smaller of 1 GiB and 5% of the disk, and likewise of 65,536 and 5% of its inodes. A disk that
 * tells no size has none. Each int result is 0, PROBLEM_AT_FLOOR or an errno value. */
#pragma once

#include <stddef.h>

#include "workspace/os/folder.h"
#include "workspace/problem.h"

struct claim {
  uint64_t bytes;
  uint64_t entries; /* new files, folders and links, each of which also counts as a block */
  bool is_repaid;   /* as much is freed right afterwards, so it may use half of the floor */
};

/* Whether that much fits on the disk of an open file or folder. If so, other threads count it as
 * taken until floor_release(), which is due as soon as it has been written. */
int floor_claim(handle on_disk, struct claim);
void floor_release(struct claim);
/* Takes nothing. With an empty claim: whether the disk is still at or above its floor. */
int floor_check(handle on_disk, struct claim);

/* Those that check a claim first let this handler free what it can, on their own thread. Set it
 * while no other thread writes. */
typedef void shortage_handler(void *context, handle on_disk, struct claim);
void floor_on_shortage(shortage_handler *, void *context);

/* The room that a sandbox's quota leaves on one device, which may be negative. No claim fails for
 * it, since the bot enforces the quota. It is a floor only to the undo store, through the two
 * functions below, and the store adjusts it as it grows and shrinks. */
void floor_set_quota(uint64_t device, int64_t room_bytes);
void floor_adjust_quota(int64_t room_bytes);

/* These two only look, and call no handler. */
struct shortfall {
  uint64_t bytes, entries;
};
struct shortfall floor_shortfall(handle on_disk, struct claim);
bool floor_is_reached(handle on_disk);

/* file_write() under a claim. */
int floor_write(handle file, const void *bytes, size_t length, bool is_repaid);
