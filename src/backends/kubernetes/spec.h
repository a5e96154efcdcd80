/* What a sandbox's claim and pod are made of. */
#pragma once

#include "backends/backend.h"

/* Where the claim is mounted. The workspace lies below it, so that the undo store can be beside the
 * workspace and on the same mount. */
#define SPEC_VOLUME_PATH "/sandbox"

/* It records the settings that it is made from. */
cJSON *claim_spec_new(struct provider *, const struct sandbox *);
/* A claim's pod is made from the settings that the claim records, so an edit changes a sandbox only
 * through a rebuild. Without a claim it is made from today's, has no owner and keeps no files. */
cJSON *pod_spec_new(struct provider *, const char *name, const cJSON *claim);
/* Otherwise its ConfigMap may be gone, which matters only until the pod has started. */
bool pod_has_current_loader(const struct provider *, const cJSON *pod);
