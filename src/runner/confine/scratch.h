/* Each conversation's private folders lie in `scratch/<conversation>` of the state folder. */
#pragma once

/* Makes the folder count as used now, and returns its path. Release it with free(). */
char *scratch_use(const char *state_folder, const char *conversation);
/* Removes those of conversations that have long been silent. */
void scratch_remove_unused(const char *state_folder);
