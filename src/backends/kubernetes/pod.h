/* The start and the end of a pod. */
#pragma once

#include "backends/backend.h"
#include "backends/kubernetes/pod_status.h"

/* Waits until the pod runs, and then sets any `*pod` to its description, for the caller to free. It
 * fails with why the pod does not start, at once where that is final, and with the reason POD_LOST
 * if the pod is deleted or ends meanwhile. It reports a step, such as scheduling, volume or image,
 * only if that is slow or fails. */
struct op *pod_await_running(struct provider *, const char *name, cJSON **pod);
/* Publishes the loader, creates the pod from `spec`, which it takes, and then does the same but
 * reports every step. A pod that has the name already counts as this one. */
struct op *pod_run(struct provider *, cJSON *spec);
/* Deletes the pod, if it exists and has this owner; NULL is any. It waits a while for the pod to
 * go, and succeeds even if its node is too slow for that. */
struct op *pod_remove(struct provider *, const char *name, const char *owner_uid);

/* How long to wait before looking again at what has been awaited for this long. */
uint64_t poll_delay_ms(uint64_t waited_ms);
