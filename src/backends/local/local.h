/* This host: the runner is a child process. Settings: `runnerPath`, and `environment`, an array of
 * NAME=value that is all that the runner sees of the bot's. */
#pragma once

#include "backends/backend.h"

extern const struct backend local_backend;
