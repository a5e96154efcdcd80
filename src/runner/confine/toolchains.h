/* Toolchains such as nvm and pyenv live in a home folder's dot entries, which are protected. Those
 * on PATH are opened for reading, as narrowly as they can be. */
#pragma once

#include "core/json.h"
#include "runner/confine/opener.h"

/* Allows them, and sets in `changes` a PATH without the folders that stay hidden, where a lookup
 * would stop with an error. */
void toolchains_allow(const struct opener *, const cJSON *env, cJSON *changes);
