/* The limit on open descriptors, which many streams would reach. Windows has none to speak of. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Raises the soft limit as far as a runner can need. Call it before any thread starts. */
void descriptors_raise_limit(void);
/* The limit before that, which commands must get back: select() breaks past 1,024. */
uint64_t descriptors_original_limit(void);
void descriptors_set_limit(uint64_t);

/* Whether a new descriptor would come from the last quarter, which is kept for calls. */
bool descriptors_are_scarce(void);
/* How many files of a workspace may be held open: half of the limit. It is none on Windows, where
 * an open file stops programs from renaming its folder. */
size_t descriptors_for_holding(void);
