#pragma once

#include "runner/files/access.h"

struct unpack_options {
  bool merges;         /* into a folder that exists */
  bool guards_autorun; /* the first such name fails with NEEDS_APPROVAL, before it is made */
  bool is_on_mount;    /* of a sandbox */
};

/* Makes the archive in the call's input as `name` in `folder`, and judges each entry as if it lay
 * at the place of the access. It adds its counts to the reply. A failure may leave a part. */
bool unpack_tree(const struct access *, struct unpack_options, handle folder, const char *name);
