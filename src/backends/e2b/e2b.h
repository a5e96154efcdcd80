/* Sandboxes of E2B's cloud, or of a self-hosted service. See docs/e2b.md. */
#pragma once

#include "backends/backend.h"

extern const struct backend e2b_backend;
