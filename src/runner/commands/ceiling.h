/* npm and git look for their project in every folder above the current one. From a workspace inside
 * Koishi's folder they would find the bot's own, and install into it or commit to it. */
#pragma once

#include "core/json.h"
#include "workspace/boundary.h"

/* Stops that search at the workspace, if it lies in a protected folder. Stopping npm takes a
 * write. */
void ceiling_apply(const struct boundary *, cJSON *env, bool may_write);
