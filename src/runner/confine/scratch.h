/* A conversation's private folders. One is a home. For a confined command that keeps the account's
 * HOME, which it cannot write, variables send caches and settings to the others. */
#pragma once

#include "core/json.h"
#include "runner/confine/opener.h"

/* The conversation's folder in the state folder, which now counts as used. Release it with free().
 */
char *scratch_use(const char *state_folder, const char *conversation);
/* Removes those of conversations that have long been silent, and the short names of all that have
 * gone. */
void scratch_remove_unused(const char *state_folder);

/* Makes the folders in `scratch`, allows writing in them, and sets their variables: TMPDIR in
 * `changes`, and in `redirects` those that stand in for parts of the account's home. */
bool scratch_furnish(const struct opener *, const char *scratch, const cJSON *env, cJSON *changes,
                     cJSON *redirects, struct error *);

/* Where the account itself has what a private folder stands for, such as "config". Release it with
 * free(). */
char *scratch_original(const cJSON *env, const char *name);
/* Makes a link `name` in a private folder, unless that name is taken. */
void scratch_link(const char *scratch, const char *folder, const char *name, const char *target);
