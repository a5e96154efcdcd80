/* A container for each conversation, through the Docker Engine API. js/service/kinds/docker/ makes
 * the settings. */
#pragma once

#include "backends/backend.h"

extern const struct backend docker_backend;

/* Its slots, and the ops that they share. */
struct op *docker_prepare(struct provider *);
struct op *docker_create(struct provider *, struct sandbox *, bool *adopted);
struct op *docker_bind(struct provider *, struct sandbox *, const char *conversation);
struct op *docker_resume(struct provider *, struct sandbox *);
struct op *docker_pause(struct provider *, struct sandbox *);
struct op *docker_stop(struct provider *, struct sandbox *);
struct op *docker_measure(struct provider *, const char *id, uint64_t *bytes);
struct op *docker_attach(struct provider *, struct sandbox *, struct transport **);

/* Puts the runner into a container, and before its first start the workspace too. `container` is
 * the engine's description of it, which is read at once. */
struct op *docker_install(struct provider *, struct sandbox *, const cJSON *container);
