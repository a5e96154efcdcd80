/* Stores that no runner uses any more, such as that of a machine which was deleted while it could
 * not be reached. Other runners of the same user let them expire. */
#pragma once

#include "workspace/os/folder.h"

#define STORE_SETS "sets"
#define STORE_BASELINE "baseline"

/* Marks an open store as in use, until shared_file_close(). NO_HANDLE if it cannot just now. */
handle store_claim(handle store);
/* Removes an open store that has no sets, with its note. It closes the handle. */
void store_remove_if_empty(handle *store, const char *state_folder, const char *folder);

/* Applies its own limit on age to each store but the one at `own_folder`. */
void abandoned_stores_expire(const char *state_folder, const char *own_folder);
