/* The slots of the backend, each in the file of its name; the three changes of state in state.c. */
#pragma once

#include "backends/backend.h"

struct op *docker_prepare(struct provider *);
struct op *docker_list(struct provider *, struct sandbox_list *);
struct op *docker_create(struct provider *, struct sandbox *, bool *adopted);
struct op *docker_resume(struct provider *, struct sandbox *);
struct op *docker_pause(struct provider *, struct sandbox *);
struct op *docker_stop(struct provider *, struct sandbox *);
struct op *docker_destroy(struct provider *, struct sandbox *);
struct op *docker_attach(struct provider *, struct sandbox *, struct transport **);

/* Puts the runner into a container, and before its first start the workspace too. `container` is
 * the engine's description of it, which is read at once. */
struct op *docker_install(struct provider *, struct sandbox *, const cJSON *container);
