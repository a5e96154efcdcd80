/* An entry as the `FileStat` of index.d.ts. */
#pragma once

#include "core/json.h"
#include "workspace/os/folder.h"

/* Without `version`. */
cJSON *describe_entry(const struct entry *);
/* Release it with free(). */
char *describe_version(const struct entry *);
