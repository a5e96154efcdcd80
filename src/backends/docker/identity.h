/* The name and the labels by which a container is known as one conversation's sandbox.
 * Containers outlive an upgrade, so neither may change. */
#pragma once

#include "backends/backend.h"

/* The engine refuses a second container of one name, so the name is also a lock. Free it. */
char *docker_identity_name(const struct provider *, const char *conversation);
cJSON *identity_labels(const struct provider *, const struct sandbox *);
/* The query value that lists the machine's containers. */
void identity_append_filter(const struct provider *, struct buffer *url);

/* Each sets its members of the sandbox and returns true, or changes nothing. */
bool identity_read_id(const cJSON *container, struct sandbox *);
/* Sets `id`, `conversation` and `stamp` if the container is this machine's. The name says whose it
 * is, since a spare's label cannot change. It must fit the labels, because an image committed from
 * a sandbox hands the labels on to other people's containers. */
bool docker_identity_read(const struct provider *, const cJSON *container, struct sandbox *);
