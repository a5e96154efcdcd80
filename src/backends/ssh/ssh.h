/* Machines reached over SSH. Each transport is one connection with one channel; see docs/ssh.md. */
#pragma once

#include "backends/backend.h"

extern const struct backend ssh_backend;
