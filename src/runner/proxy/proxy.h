/* The sandbox's end of its network: a port on loopback, whose connections go to the bot as streams.
 * The runner reads nothing of what they carry. */
#pragma once

#include "core/error.h"

struct streams;

/* At most once. Takes the port over from an older runner. If another program has it, this returns
 * all the same, and listens as soon as it is free. Only Linux has sandboxes, so elsewhere it fails.
 */
bool proxy_listen(struct streams *, unsigned port, struct error *);
