/* An entry as the `FileStat` of index.d.ts. */
#pragma once

#include "core/json.h"
#include "workspace/walk.h"

const char *describe_type(enum entry_type);
/* Without `version`. */
cJSON *describe_entry(const struct entry *);
/* Release it with free(). */
char *describe_version(const struct entry *);
/* An entry with its version. */
cJSON *describe_stat(const struct entry *);
/* A `Place` of js/service/machine/api.d.ts. */
cJSON *describe_place(const struct place *);
