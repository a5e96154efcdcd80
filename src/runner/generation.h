/* A count of the links to a sandbox, kept among its files. The bot keeps it too, so a count that
 * has not grown shows that the files have gone back to an earlier state. */
#pragma once

#include <stdint.h>

/* Counts one more link, and returns the new count. Returns 0 if it cannot be stored. */
uint64_t generation_advance(const char *state_folder);
