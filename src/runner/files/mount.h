/* Whose disk a new file lands on. */
#pragma once

#include "runner/files/access.h"

enum disk_kind {
  DISK_SHARED,  /* of a shared machine */
  DISK_SANDBOX, /* a sandbox's own: scratch space, which is not worth a wait for the hardware */
  DISK_MOUNT,   /* mounted in a sandbox */
};

enum disk_kind disk_kind_of(const struct access *);

/* What a sandbox's root made on a mount could not be changed by the mount's owner. So these give a
 * new entry, or the `made` folders above a place, to the owner of the folder that was there. */
void mount_give_to_owner(handle old_folder, handle folder, const char *name);
void mount_give_parents_to_owner(handle old_folder, const struct place *, size_t made);
