/* A machine's `env` is typed by a person, who writes PATH=$PATH:/opt/bin as in a shell. Yet any
 * other value may be a password with "$" in it, so little else is expanded. It does no I/O. */
#pragma once

#include "core/json.h"

/* `added` as it is meant on top of `env`. A value that is no string stays as it is. */
cJSON *expand_variables(const cJSON *added, const cJSON *env);
