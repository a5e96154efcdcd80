/* A stamp says which settings a sandbox was made from, and is kept in its labels. It is a run of
 * 8-character hashes: first that of all those settings, then one for each privilege, such as a
 * mount or the network. js/service/settings.js makes it. */
#pragma once

#include <stdbool.h>

/* Whether `allowed` has every privilege that `stamp` has. */
bool stamp_is_within(const char *stamp, const char *allowed);
