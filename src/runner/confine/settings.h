/* The account's settings for git, package managers and fonts. They lie in protected dot entries,
 * often beside a password, and without them a command would quietly give another outcome. */
#pragma once

#include "core/json.h"
#include "runner/confine/opener.h"

/* Writes copies without secrets into `scratch`, where commands can only read them, and leads
 * programs there by links in its private folders and by variables in `changes`. */
void settings_carry_over(const struct opener *, const char *scratch, const cJSON *env,
                         cJSON *changes);
