/* The addon's side of `loader start`, which src/loader/main.c describes. */
#pragma once

#include "backends/backend.h"

/* The reasons for which a new pod may do better than this one. */
#define LAUNCH_RUNNER_FAILED "kubernetes.runner-failed"
#define LAUNCH_NO_ROOM "kubernetes.no-room"

/* Runs the loader in the pod, and uploads the runner if that asks for it. Succeeds, and sets
 * `*transport`, once the runner has greeted. */
struct op *kubernetes_launch(struct provider *, const char *pod, struct transport **transport);
