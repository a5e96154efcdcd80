/* What a pod's status and its events say about its start. It does no I/O. */
#pragma once

#include "core/error.h"
#include "core/json.h"

enum pod_state { POD_STARTING, POD_RUNNING, POD_ENDED };

/* One that is being deleted has ended. */
enum pod_state pod_state_of(const cJSON *pod);

enum pod_stage { STAGE_SCHEDULING, STAGE_VOLUME, STAGE_IMAGE, STAGE_CONTAINER };

struct obstacle {
  enum pod_stage stage;
  struct error error;    /* if it lasts */
  uint64_t tolerated_ms; /* how long it may; 0 if it is final */
};

/* For a pod that does not run. `events` is a list that has its own and its claim's, or NULL. */
struct obstacle pod_obstacle(const cJSON *pod, const cJSON *events);

#define POD_LOST "kubernetes.pod-lost"
