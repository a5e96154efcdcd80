/* Changing the state of a sandbox that exists. In each flow the state names the step just finished.
 */
#include <curl/curl.h>
#include <string.h>
#include <time.h>

#include "backends/e2b/e2b.h"
#include "backends/e2b/formats/records.h"
#include "backends/e2b/process.h"
#include "backends/e2b/service.h"

enum {
  PAUSE_TIMEOUT_MS = 180 * 1000, /* the service saves its memory, at about 4 s for each GiB */
  MAX_PAUSE_ATTEMPTS = 5,
  PAUSE_RETRY_MS = 500,
};

struct sandbox_status {
  bool is_paused;
  int64_t left_s; /* until the service pauses it; INT64_MAX if that is not known */
};

/* The only op that calls a sandbox gone. */
struct inspection {
  struct op op;
  struct provider *provider;
  const struct sandbox *sandbox;
  struct sandbox_status *status;
  struct e2b_reply reply;
  bool asked;
};

/* By the service's own clock where it shows it, since the bot's may be wrong. */
static int64_t now_s(const struct e2b_reply *reply) {
  const char *date = http_head_find(&reply->http.head, "date");
  int64_t seconds = date ? curl_getdate(date, NULL) : -1;
  return seconds < 0 ? time(NULL) : seconds;
}

static enum step inspection_step(struct op *op) {
  struct inspection *self = container_of(op, struct inspection, op);
  if (!self->asked) {
    self->asked = true;
    struct e2b_request request = {
        .what = "look up the sandbox", .method = "GET", .repeatable = true};
    return op_await(op, control_send(self->provider, &self->reply, request, "/sandboxes/%s",
                                     self->sandbox->id));
  }
  if (reply_is_absence(&self->reply)) {
    return op_fail(op, FAIL_NOT_FOUND, SANDBOX_GONE, "%s: it no longer exists", self->reply.what);
  }
  const char *state = json_string(self->reply.json, "state", NULL);
  if (!reply_is_success(&self->reply) || !state) {
    return service_fail(op, self->provider, &self->reply);
  }
  self->status->is_paused = strcmp(state, "paused") == 0;
  int64_t end_s = record_read_end(self->reply.json);
  self->status->left_s = end_s < 0 ? INT64_MAX : end_s - now_s(&self->reply);
  return STEP_DONE;
}

static void inspection_release(struct op *op) {
  reply_fini(&container_of(op, struct inspection, op)->reply);
}

static struct op *e2b_inspect(struct provider *provider, const struct sandbox *sandbox,
                              struct sandbox_status *status) {
  static const struct op_type type = {
      .name = "e2b.inspect", .step = inspection_step, .release = inspection_release};
  struct inspection *self = OP_NEW(provider->driver, &type, struct inspection);
  self->provider = provider;
  self->sandbox = sandbox;
  self->status = status;
  return &self->op;
}

OP_STATES(change_state, CHANGE_NEW, CHANGE_REQUEST, CHANGE_CONFIRM, CHANGE_CHECK_CUT, CHANGE_PAUSE);

struct change {
  struct op op;
  struct provider *provider;
  struct sandbox *sandbox;
  enum change_state state;
  struct e2b_reply reply;
  struct sandbox_status status;
  bool uses_old_route;
  unsigned pauses;
};

static struct change *change_of(struct op *op) {
  return container_of(op, struct change, op);
}

static void change_release(struct op *op) {
  reply_fini(&change_of(op)->reply);
}

static struct op *change_new(const struct op_type *type, struct provider *provider,
                             struct sandbox *sandbox) {
  struct change *self = OP_NEW(provider->driver, type, struct change);
  self->provider = provider;
  self->sandbox = sandbox;
  return &self->op;
}

static enum step enter(struct change *self, enum change_state state, struct op *child) {
  self->state = state;
  return op_await(&self->op, child);
}

static enum step inspect(struct change *self, enum change_state state) {
  return enter(self, state, e2b_inspect(self->provider, self->sandbox, &self->status));
}

static enum step fail(struct change *self) {
  return service_fail(&self->op, self->provider, &self->reply);
}

/* Just after an extension, little time left means that the tier's longest run is nearly over. */
static bool has_less_left(const struct change *self, const char *margin_setting) {
  return self->status.left_s < (int64_t)json_uint(self->provider->settings, margin_setting, 0);
}

/* The transports end first. From then on calls wait for the resume, instead of being sent into a
 * sandbox that is falling asleep. */
static enum step pause_before_cut(struct change *self) {
  processes_end(self->provider, self->sandbox->id);
  self->pauses++;
  return enter(self, CHANGE_PAUSE, e2b_pause(self->provider, self->sandbox));
}

static enum step request_connect(struct change *self, bool uses_old_route) {
  struct e2b_request request = {
      .what = "resume the sandbox",
      .timeout_ms = json_uint(self->provider->settings, "connectTimeoutMs", 0),
  };
  self->uses_old_route = uses_old_route;
  return enter(self, CHANGE_REQUEST,
               control_extend(self->provider, &self->reply, request, uses_old_route ? "" : "/v2",
                              self->sandbox->id, "connect"));
}

static enum step after_connect(struct change *self) {
  if (reply_may_lack_route(&self->reply)) return inspect(self, CHANGE_CONFIRM);
  if (!reply_is_success(&self->reply)) return fail(self);
  struct error error = {0};
  if (!record_read_access(self->reply.json, self->provider->settings, self->sandbox, &error)) {
    op_cancel(&self->op, &error);
    return STEP_DONE;
  }
  service_of(self->provider)->lacks_v2 = self->uses_old_route;
  bool was_running = reply_status(&self->reply) == STATUS_OK;
  return was_running && self->pauses == 0 ? inspect(self, CHANGE_CHECK_CUT) : STEP_DONE;
}

static enum step resume_step(struct op *op) {
  struct change *self = change_of(op);
  switch (self->state) {
  case CHANGE_NEW:
    if (!json_bool(self->sandbox->access, "isNew", false)) break;
    cJSON_DeleteItemFromObjectCaseSensitive(self->sandbox->access, "isNew");
    return STEP_DONE;
  case CHANGE_REQUEST: return after_connect(self);
  case CHANGE_CONFIRM: /* it exists, so the route was missing */
    return self->uses_old_route ? fail(self) : request_connect(self, true);
  case CHANGE_CHECK_CUT: /* only a resume from a pause restarts the tier's clock */
    if (self->status.is_paused || has_less_left(self, "cutMarginS")) return pause_before_cut(self);
    return STEP_DONE;
  case CHANGE_PAUSE: break;
  }
  return request_connect(self, service_of(self->provider)->lacks_v2);
}

struct op *e2b_resume(struct provider *provider, struct sandbox *sandbox) {
  static const struct op_type type = {.name = "e2b.resume",
                                      .step = resume_step,
                                      .release = change_release,
                                      OP_STATE(struct change, state, change_state)};
  return change_new(&type, provider, sandbox);
}

/* The service stops the VM even if it could not save it, as when the caller has hung up. The
 * sandbox then reads as paused, and resumes from its previous pause. Only its generation shows
 * that. */
static enum step request_pause(struct change *self) {
  struct e2b_request request = {
      .what = "pause the sandbox",
      .method = "POST",
      .body = "{}",
      .body_length = 2,
      .timeout_ms = PAUSE_TIMEOUT_MS,
      .repeatable = true,
      .conflict_is_final = true,
      .must_finish = true,
  };
  self->pauses++;
  return enter(self, CHANGE_REQUEST,
               control_send(self->provider, &self->reply, request, "/sandboxes/%s/pause",
                            self->sandbox->id));
}

static enum step pause_step(struct op *op) {
  struct change *self = change_of(op);
  if (self->state == CHANGE_NEW) return request_pause(self);
  if (reply_is_success(&self->reply) || self->status.is_paused) return STEP_DONE;
  /* A conflict means that it is paused already, or between two states. */
  bool is_conflict = reply_status(&self->reply) == STATUS_CONFLICT;
  if (self->state == CHANGE_REQUEST) {
    bool is_unclear = is_conflict || reply_status(&self->reply) == STATUS_NOT_FOUND;
    return is_unclear ? inspect(self, CHANGE_CONFIRM) : fail(self);
  }
  if (!is_conflict || self->pauses == MAX_PAUSE_ATTEMPTS) return fail(self);
  return enter(self, CHANGE_NEW, op_sleep(op->driver, PAUSE_RETRY_MS));
}

struct op *e2b_pause(struct provider *provider, struct sandbox *sandbox) {
  static const struct op_type type = {.name = "e2b.pause",
                                      .step = pause_step,
                                      .release = change_release,
                                      OP_STATE(struct change, state, change_state)};
  return change_new(&type, provider, sandbox);
}

/* The reply to a renewal says little: 404 is also for a paused sandbox, and a success may have been
 * clamped to the tier's longest run. So the sandbox is looked up, whatever the reply was. */
static enum step renew_step(struct op *op) {
  struct change *self = change_of(op);
  if (self->state == CHANGE_NEW) {
    struct e2b_request request = {.what = "renew the sandbox"};
    return enter(self, CHANGE_REQUEST,
                 control_extend(self->provider, NULL, request, "", self->sandbox->id, "timeout"));
  }
  if (self->state == CHANGE_REQUEST) return inspect(self, CHANGE_CHECK_CUT);
  if (self->state == CHANGE_PAUSE || self->status.is_paused) {
    self->sandbox->state = SANDBOX_PAUSED;
    return STEP_DONE;
  }
  /* The wider margin gives several chances to pause while no call is in flight. */
  const char *margin = self->sandbox->active_callers > 0 ? "cutMarginS" : "quietCutMarginS";
  return has_less_left(self, margin) ? pause_before_cut(self) : STEP_DONE;
}

struct op *e2b_renew(struct provider *provider, struct sandbox *sandbox) {
  static const struct op_type type = {.name = "e2b.renew",
                                      .step = renew_step,
                                      .release = change_release,
                                      OP_STATE(struct change, state, change_state)};
  return change_new(&type, provider, sandbox);
}

static enum step destroy_step(struct op *op) {
  struct change *self = change_of(op);
  if (self->state == CHANGE_REQUEST) {
    return reply_is_success(&self->reply) || reply_is_absence(&self->reply) ? STEP_DONE
                                                                            : fail(self);
  }
  struct e2b_request request = {
      .what = "destroy the sandbox", .method = "DELETE", .repeatable = true};
  return enter(
      self, CHANGE_REQUEST,
      control_send(self->provider, &self->reply, request, "/sandboxes/%s", self->sandbox->id));
}

struct op *e2b_destroy(struct provider *provider, struct sandbox *sandbox) {
  static const struct op_type type = {.name = "e2b.destroy",
                                      .step = destroy_step,
                                      .release = change_release,
                                      OP_STATE(struct change, state, change_state)};
  return change_new(&type, provider, sandbox);
}
