/* A pod is polled rather than watched: that takes no further right, and a start is brief. */
#include "backends/kubernetes/pod.h"

#include <stdlib.h>
#include <string.h>

#include "backends/kubernetes/api.h"
#include "backends/kubernetes/loader.h"
#include "core/memory.h"

enum {
  MIN_POLL_MS = 100,
  MAX_POLL_MS = 2000,
  POLL_DIVISOR = 25,
  EVENTS_EVERY_MS = 3000, /* the server goes through all of the namespace's for that */
  START_TIMEOUT_MS = 20 * 60 * 1000,
  QUIET_MS = 8000,
  MAX_FAILED_POLLS = 5,
};

uint64_t poll_delay_ms(uint64_t waited_ms) {
  uint64_t delay_ms = MIN_POLL_MS + waited_ms / POLL_DIVISOR;
  return delay_ms < MAX_POLL_MS ? delay_ms : MAX_POLL_MS;
}

/* The state names the child that has just ended. */
OP_STATES(start_state, START_NEW, START_PUBLISH, START_CREATE, START_WAIT, START_READ,
          START_EVENTS);

struct start {
  struct op op;
  enum start_state state;
  struct provider *provider;
  char *name;
  cJSON *spec; /* until it is sent */
  cJSON **result;
  struct api_reply pod, events;
  struct obstacle obstacle;
  uint64_t begun_ms;               /* on the loop's clock */
  uint64_t obstacle_ms, events_ms; /* since then */
  uint64_t quiet_ms;               /* no step is reported before then, but for a failure */
  bool is_reported;
  unsigned failed_polls;
};

static enum step enter(struct start *self, enum start_state state, struct op *child) {
  self->state = state;
  return op_await(&self->op, child);
}

static uint64_t elapsed_ms(const struct start *self) {
  return uv_now(self->op.driver->loop) - self->begun_ms;
}

static enum step read_pod(struct start *self) {
  self->state = START_READ;
  return op_try(&self->op,
                api_get(self->provider, &self->pod, "start the pod", API_PODS, self->name));
}

/* They only explain, so it goes on without them. */
static enum step read_events(struct start *self) {
  struct buffer query = {0};
  buffer_append_string(&query, "fieldSelector=involvedObject.name%3D");
  url_append_escaped(&query, self->name);
  struct api_request request = {.what = "list the pod's events", .method = "GET"};
  struct op *child =
      api_send_to(self->provider, &self->events, request, "events", NULL, buffer_string(&query));
  buffer_fini(&query);
  self->events_ms = elapsed_ms(self);
  self->state = START_EVENTS;
  return op_try(&self->op, child);
}

static void report_stage(struct provider *provider, enum pod_stage stage) {
  switch (stage) {
  case STAGE_SCHEDULING: provider_report_step(provider, "scheduling", NULL); break;
  case STAGE_VOLUME: provider_report_step(provider, "volume", NULL); break;
  case STAGE_IMAGE: provider_report_step(provider, "image", NULL); break;
  case STAGE_CONTAINER: provider_report_step(provider, "container", NULL); break;
  }
}

static enum step judge(struct start *self) {
  struct obstacle found = pod_obstacle(self->pod.json, self->events.json);
  uint64_t now_ms = elapsed_ms(self);
  bool is_new_stage = !self->obstacle.error.code || found.stage != self->obstacle.stage;
  if (is_new_stage) self->is_reported = false;
  if (is_new_stage || found.tolerated_ms != self->obstacle.tolerated_ms) self->obstacle_ms = now_ms;
  self->obstacle = found;
  bool gives_up = now_ms - self->obstacle_ms >= found.tolerated_ms || now_ms >= START_TIMEOUT_MS;
  if (!self->is_reported && (gives_up || now_ms >= self->quiet_ms)) {
    self->is_reported = true;
    report_stage(self->provider, found.stage);
  }
  if (gives_up) {
    op_cancel(&self->op, &found.error);
    return STEP_DONE;
  }
  return enter(self, START_WAIT, op_sleep(self->op.driver, poll_delay_ms(now_ms)));
}

static enum step after_reading(struct start *self) {
  struct error failure = self->op.child_error;
  if (!failure.code && api_reply_says_missing(&self->pod, API_PODS))
    return op_fail(&self->op, FAIL_BACKEND, POD_LOST, "start the pod: somebody has deleted it");
  if (!failure.code && !api_reply_is_object(&self->pod)) api_reply_explain(&self->pod, &failure);
  if (failure.code) { /* one lost poll should not undo a long pull */
    bool may_pass = strcmp(failure.reason, "net.timeout") != 0 && failure.code != FAIL_AUTH;
    if (may_pass && ++self->failed_polls < MAX_FAILED_POLLS)
      return enter(self, START_WAIT, op_sleep(self->op.driver, poll_delay_ms(elapsed_ms(self))));
    op_cancel(&self->op, &failure);
    return STEP_DONE;
  }
  self->failed_polls = 0;
  if (pod_state_of(self->pod.json) != POD_RUNNING)
    return elapsed_ms(self) >= self->events_ms + EVENTS_EVERY_MS ? read_events(self) : judge(self);
  if (self->result) {
    *self->result = self->pod.json;
    self->pod.json = NULL;
  }
  return STEP_DONE;
}

static enum step start_step(struct op *op) {
  struct start *self = container_of(op, struct start, op);
  switch (self->state) {
  case START_NEW:
    self->begun_ms = uv_now(op->driver->loop);
    if (!self->spec) return read_pod(self);
    return enter(self, START_PUBLISH, kubernetes_loader_publish(self->provider));
  case START_PUBLISH: {
    cJSON *spec = self->spec;
    self->spec = NULL;
    return enter(self, START_CREATE,
                 api_create(self->provider, &self->pod, "create the pod", API_PODS, spec));
  }
  case START_CREATE:
    if (api_reply_is_object(&self->pod)) return judge(self);
    return api_reply_status(&self->pod) == API_CONFLICT ? read_pod(self) : api_fail(op, &self->pod);
  case START_WAIT: return read_pod(self);
  case START_READ: return after_reading(self);
  case START_EVENTS: break;
  }
  return judge(self);
}

static void start_release(struct op *op) {
  struct start *self = container_of(op, struct start, op);
  free(self->name);
  cJSON_Delete(self->spec);
  api_reply_fini(&self->pod);
  api_reply_fini(&self->events);
}

static struct op *start_new(struct provider *provider, const char *name, cJSON *spec, cJSON **pod) {
  static const struct op_type type = {.name = "kubernetes.start-pod",
                                      .step = start_step,
                                      .release = start_release,
                                      OP_STATE(struct start, state, start_state)};
  struct start *self = OP_NEW(provider->driver, &type, struct start);
  self->provider = provider;
  self->name = string_copy(name);
  self->spec = spec;
  self->quiet_ms = spec ? 0 : QUIET_MS;
  self->result = pod;
  return &self->op;
}

struct op *pod_await_running(struct provider *provider, const char *name, cJSON **pod) {
  return start_new(provider, name, NULL, pod);
}

struct op *pod_run(struct provider *provider, cJSON *spec) {
  return start_new(provider, object_metadata(spec, "name"), spec, NULL);
}
