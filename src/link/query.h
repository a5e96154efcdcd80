#pragma once

#include "core/json.h"
#include "link/link.h"

/* A call that the addon makes for itself, with no input or output. On success the caller frees
 * `*reply`, an object. If the link ends first, the op fails with the link's own error. */
struct op *link_query(struct link *, const char *request, uint64_t timeout_ms, cJSON **reply);
