/* A command's environment variables, as a JSON object of strings. It does no I/O. */
#pragma once

#include "core/error.h"
#include "core/json.h"

/* A NULL value removes the variable. */
void environment_set(cJSON *env, const char *name, const char *value);
/* Adds an `env` from the protocol, which may be NULL. Fails with INVALID on a bad name or value. */
bool environment_merge(cJSON *env, const cJSON *added, struct error *);
/* Turns off pagers, and without a terminal also editors and prompts. Picks UTF-8 unless a locale
 * has been chosen. */
void environment_add_defaults(cJSON *env, bool has_terminal);
