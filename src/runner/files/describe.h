/* An entry as the `FileStat` of index.d.ts. */
#pragma once

#include "core/json.h"
#include "workspace/os/folder.h"

const char *describe_type(enum entry_type);
/* Without `version`. */
cJSON *describe_entry(const struct entry *);
/* Release it with free(). */
char *describe_version(const struct entry *);
