/* A file that threads and runners append to at once. Each int result is 0 or an errno value. */
#pragma once

#include "workspace/os/folder.h"

/* Opens a regular file to read and to append, and may create it. */
int shared_file_open(handle folder, const char *name, bool creates, handle *opened);

enum lock_kind { LOCK_SHARED, LOCK_EXCLUSIVE };
/* The lock belongs to the handle, and ends with it or with the process. EBUSY means that another
 * handle is in the way. A disk that has no locks grants them all. */
int shared_file_try_lock(handle, enum lock_kind);
/* Leaves NO_HANDLE behind, and accepts it. */
void shared_file_close(handle *);
