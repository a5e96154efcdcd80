/* Toolchains such as nvm and pyenv live in a home folder's dot entries, which are protected. Those
 * on PATH are opened for reading, as narrowly as they can be. */
#pragma once

#include "core/json.h"
#include "runner/confine/os/ruleset.h"
#include "workspace/boundary.h"

/* Allows them, and sets in `changes` the variables that a confined command needs to use them. Its
 * PATH leaves out the folders that stay hidden, where a lookup would stop with an error. */
void toolchains_allow(struct ruleset *, const struct boundary *, const cJSON *env, cJSON *changes);
