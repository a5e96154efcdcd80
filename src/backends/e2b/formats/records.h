/* What the control plane is told about a sandbox, and what it says of one. It does no I/O. */
#pragma once

#include "backends/backend.h"

/* The body of a create. */
cJSON *record_for_create(const struct provider *, const struct sandbox *);
/* The `metadata` value of a listing, escaped. With a NULL conversation it matches every one. */
void record_append_filter(struct buffer *url, const struct provider *, const char *conversation);

/* Copies the id, if it can be part of a host name. */
bool record_read_id(const cJSON *record, struct sandbox *);
/* Fills in the sandbox, if the record has this provider's labels. */
bool record_read_listed(const cJSON *record, const struct provider *, struct sandbox *);

/* Sets the sandbox's `access` from the reply to a create or connect: `id`, envd's `url` and
 * `token`, and `namesUser` for an envd that has no default user. */
bool record_read_access(const cJSON *record, const cJSON *settings, struct sandbox *,
                        struct error *);

/* Seconds since 1970 at which the service will pause it, or -1. */
int64_t record_read_end(const cJSON *record);
