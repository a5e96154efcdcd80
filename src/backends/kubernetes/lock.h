/* A conversation's lock, which one claim holds for life. A new claim and a spare that is given away
 * have different names, so without it both could become the conversation's at once. */
#pragma once

#include "backends/backend.h"

/* Takes it for this claim, which is read at once and has the conversation's key already. If a live
 * claim with that key has it, the op succeeds and sets `*holder` to that one. Free it. */
struct op *lock_take(struct provider *, const cJSON *claim, cJSON **holder);
