/* Work on an entry and all that is in it. It never follows a link. Each result is 0 or an errno
 * value: ECANCELED once the request is cancelled. */
#pragma once

#include "runner/request.h"
#include "workspace/os/folder.h"

enum { MAX_COPY_DEPTH = 100 };

/* Stops at the first failure, and appends to `culprit` where below `name` it was, as "/a/b".
 * Without a request it cannot be cancelled. */
int remove_tree(struct request *, handle folder, const char *name, struct buffer *culprit);

/* Copies to a new name, keeping modes, times and, where it can, owners. The copy is on the disk
 * when this returns. ENOTSUP means a special file, and EMLINK too great a depth or too many
 * entries. It stops at the disk's floor. */
int copy_tree(struct request *, handle from_folder, const char *from, handle to_folder,
              const char *to);
