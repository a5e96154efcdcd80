#include "backends/kubernetes/pod_status.h"

#include <string.h>

#include "backends/kubernetes/api.h"
#include "backends/kubernetes/loader.h"

enum {
  FINAL = 0,
  /* Time for the cluster to try again, for another pod to end, or for an autoscaler to notice. */
  BRIEF_MS = 15 * 1000,
  USUAL_MS = 2 * 60 * 1000,
  /* For a large image or a new node. */
  LONG_MS = 10 * 60 * 1000,
};

static bool is(const char *text, const char *expected) {
  return strcmp(text, expected) == 0;
}

static const cJSON *find_item(const cJSON *array, const char *key, const char *value) {
  const cJSON *item = NULL;
  cJSON_ArrayForEach (item, array) {
    if (is(json_string(item, key, ""), value)) return item;
  }
  return NULL;
}

/* An admission webhook may have added other containers. */
static const cJSON *container_state(const cJSON *pod, const char *state) {
  const cJSON *statuses = json_member(json_member(pod, "status"), "containerStatuses");
  return json_member(json_member(find_item(statuses, "name", LOADER_CONTAINER), "state"), state);
}

enum pod_state pod_state_of(const cJSON *pod) {
  const char *phase = json_string(json_member(pod, "status"), "phase", "");
  if (object_is_terminating(pod) || is(phase, "Failed") || is(phase, "Succeeded") ||
      container_state(pod, "terminated")) {
    return POD_ENDED;
  }
  return container_state(pod, "running") ? POD_RUNNING : POD_STARTING;
}

/* `cause` is anything with a message or a reason: a condition, a container's state or an event. */
static struct obstacle obstacle_of(enum pod_stage stage, const char *reason, uint64_t tolerated_ms,
                                   const cJSON *cause, const char *fallback) {
  struct obstacle obstacle = {.stage = stage, .tolerated_ms = tolerated_ms};
  const char *text = json_string(cause, "message", json_string(cause, "reason", fallback));
  error_set_reason(&obstacle.error, FAIL_BACKEND, reason, "start the pod: %.*s",
                   (int)size_min(strcspn(text, "\r\n"), sizeof obstacle.error.message), text);
  return obstacle;
}

static bool mentions(const cJSON *cause, const char *words) {
  return strstr(json_string(cause, "message", ""), words) != NULL;
}

/* Earlier pods had the same name, so only the uid tells whose an event is. */
static const cJSON *find_event(const cJSON *events, const char *uid, const char *reason) {
  const cJSON *event = NULL, *last = NULL;
  cJSON_ArrayForEach (event, json_member(events, "items")) {
    if (is(json_string(json_member(event, "involvedObject"), "uid", "-"), uid) &&
        is(json_string(event, "reason", ""), reason)) {
      last = event;
    }
  }
  return last;
}

static struct obstacle explain_end(const cJSON *pod) {
  const cJSON *status = json_member(pod, "status"), *end = container_state(pod, "terminated");
  const char *reason = json_string(status, "reason", "");
  if (object_is_terminating(pod))
    return obstacle_of(STAGE_CONTAINER, POD_LOST, FINAL, NULL, "somebody has deleted it");
  if (mentions(status, "Pod was rejected") || strncmp(reason, "OutOf", strlen("OutOf")) == 0)
    return obstacle_of(STAGE_SCHEDULING, "kubernetes.scheduling", FINAL, status, "");
  if (*reason || !end) return obstacle_of(STAGE_CONTAINER, POD_LOST, FINAL, status, "it has ended");
  struct obstacle obstacle = {.stage = STAGE_CONTAINER};
  if (kubernetes_loader_explain(json_string(end, "message", ""), &obstacle.error)) return obstacle;
  return obstacle_of(STAGE_CONTAINER, "kubernetes.start-failed", FINAL, end, "it has ended");
}

static struct obstacle explain_unscheduled(const cJSON *pod, const cJSON *events) {
  const char *uid = object_metadata(pod, "uid"), *claim = object_owner_uid(pod);
  const cJSON *conditions = json_member(json_member(pod, "status"), "conditions");
  const cJSON *verdict = find_item(conditions, "type", "PodScheduled");
  bool lacks_volume = mentions(verdict, "unbound") || mentions(verdict, "persistentvolumeclaim");
  if (!lacks_volume && is(json_string(verdict, "reason", ""), "Unschedulable")) {
    bool gets_node =
        find_event(events, uid, "TriggeredScaleUp") || find_event(events, uid, "Nominated");
    return obstacle_of(STAGE_SCHEDULING, "kubernetes.scheduling", gets_node ? LONG_MS : BRIEF_MS,
                       verdict, "");
  }
  const cJSON *cause = find_event(events, claim, "ProvisioningFailed");
  if (!cause) cause = find_event(events, claim, "FailedBinding");
  if (cause && !find_event(events, claim, "ProvisioningSucceeded")) {
    bool lacks_class = mentions(cause, "storageclass") && mentions(cause, "not found");
    return obstacle_of(STAGE_VOLUME, "kubernetes.volume", lacks_class ? FINAL : BRIEF_MS, cause,
                       "");
  }
  cause = find_event(events, claim, "ExternalProvisioning");
  if (cause || lacks_volume)
    return obstacle_of(STAGE_VOLUME, "kubernetes.volume", USUAL_MS, cause ? cause : verdict, "");
  return obstacle_of(STAGE_SCHEDULING, "kubernetes.scheduling", USUAL_MS, verdict,
                     "no scheduler has given it a node");
}

/* Until the container exists, its state says nothing but ContainerCreating. The node's steps come
 * in the reverse of this order. */
static struct obstacle explain_creation(const cJSON *pod, const cJSON *events) {
  const char *uid = object_metadata(pod, "uid");
  const cJSON *cause = find_event(events, uid, "Pulling");
  if (find_event(events, uid, "Pulled")) {
    return obstacle_of(STAGE_CONTAINER, "kubernetes.start-failed", USUAL_MS, NULL,
                       "its node has not started the container");
  }
  if (cause) return obstacle_of(STAGE_IMAGE, "kubernetes.image", LONG_MS, cause, "");
  cause = find_event(events, uid, "FailedCreatePodSandBox");
  if (mentions(cause, "no runtime for"))
    return obstacle_of(STAGE_CONTAINER, "kubernetes.runtime-class", FINAL, cause, "");
  if (cause)
    return obstacle_of(STAGE_CONTAINER, "kubernetes.start-failed", 2 * BRIEF_MS, cause, "");
  cause = find_event(events, uid, "FailedAttachVolume");
  if (!cause) cause = find_event(events, uid, "FailedMount");
  if (cause) return obstacle_of(STAGE_VOLUME, "kubernetes.volume", USUAL_MS, cause, "");
  return obstacle_of(STAGE_IMAGE, "kubernetes.start-failed", USUAL_MS, NULL,
                     "its node has not begun to start it");
}

struct obstacle pod_obstacle(const cJSON *pod, const cJSON *events) {
  if (pod_state_of(pod) == POD_ENDED) return explain_end(pod);
  if (!*json_string(json_member(pod, "spec"), "nodeName", ""))
    return explain_unscheduled(pod, events);
  const cJSON *waiting = container_state(pod, "waiting");
  const char *reason = json_string(waiting, "reason", "");
  if (strstr(reason, "Image") || is(reason, "RegistryUnavailable"))
    return obstacle_of(STAGE_IMAGE, "kubernetes.image", FINAL, waiting, "");
  if (strstr(reason, "Error"))
    return obstacle_of(STAGE_CONTAINER, "kubernetes.start-failed", BRIEF_MS, waiting, "");
  return explain_creation(pod, events);
}
