/* A container for each conversation, through the Docker Engine API. js/service/kinds/docker/ makes
 * the settings. */
#pragma once

#include "backends/backend.h"

extern const struct backend docker_backend;
