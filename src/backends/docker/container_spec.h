/* What a sandbox's container is made of. */
#pragma once

#include "backends/backend.h"

/* On the container's own layer: a tmpfs is closed to the archive endpoint and to execution. */
#define DOCKER_RUNNER_FOLDER "/.chatluna-environment"
#define DOCKER_RUNNER_PATH DOCKER_RUNNER_FOLDER "/runner"

/* The body of a create request. `info` is the engine's description of itself: a limit that its
 * kernel lacks is left out and reported. */
cJSON *container_spec_new(struct provider *, const struct sandbox *, const cJSON *info);
