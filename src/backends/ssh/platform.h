#pragma once

#include "backends/runner_image.h"

/* The runner for a machine whose `uname -sm` prints this, or NULL. */
const struct runner_image *ssh_runner_for(const struct runner_images *, const char *uname);
