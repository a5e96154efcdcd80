/* Counts a store's running jobs without looking at the ended ones. Each has an empty file of its
 * name in the folder `running`. A sweep adds those of an earlier release, and those put back. */
#pragma once

#include "core/error.h"

/* Fails with LIMIT if no more may run. The caller holds the store's lock. */
bool job_running_expect_room(const char *store, const char *conversation, struct error *);
/* The job's record must be locked already. */
void job_running_add(const char *store, const char *name);
