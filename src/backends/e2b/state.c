/* Changing the state of a sandbox that exists. In each flow the stage names the step just finished.
 */
#include "backends/e2b/formats/records.h"
#include "backends/e2b/ops.h"
#include "backends/e2b/process.h"
#include "backends/e2b/service.h"

enum {
  PAUSE_TIMEOUT_MS = 180 * 1000, /* the service saves its memory, at about 4 s for each GiB */
  MAX_PAUSE_ATTEMPTS = 5,
  PAUSE_RETRY_MS = 500,
};

OP_STATES(stage, STAGE_NEW, STAGE_REQUEST, STAGE_CONFIRM, STAGE_CHECK_CUT, STAGE_PAUSE);

struct change {
  struct op op;
  struct provider *provider;
  struct sandbox *sandbox;
  enum stage stage;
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

static enum step enter(struct change *self, enum stage stage, struct op *child) {
  self->stage = stage;
  return op_await(&self->op, child);
}

static enum step inspect(struct change *self, enum stage stage) {
  return enter(self, stage, e2b_inspect(self->provider, self->sandbox, &self->status));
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
  return enter(self, STAGE_PAUSE, e2b_pause(self->provider, self->sandbox));
}

static enum step request_connect(struct change *self, bool uses_old_route) {
  self->uses_old_route = uses_old_route;
  return enter(self, STAGE_REQUEST,
               control_extend(self->provider, &self->reply, "resume the sandbox",
                              uses_old_route ? "" : "/v2", self->sandbox->id, "connect"));
}

static enum step after_connect(struct change *self) {
  if (reply_may_lack_route(&self->reply)) return inspect(self, STAGE_CONFIRM);
  if (!reply_is_success(&self->reply)) return fail(self);
  struct error error = {0};
  if (!record_read_access(self->reply.json, self->provider->settings, self->sandbox, &error)) {
    op_cancel(&self->op, &error);
    return STEP_DONE;
  }
  service_of(self->provider)->lacks_v2 = self->uses_old_route;
  bool was_running = reply_status(&self->reply) == STATUS_OK;
  return was_running && self->pauses == 0 ? inspect(self, STAGE_CHECK_CUT) : STEP_DONE;
}

static enum step resume_step(struct op *op) {
  struct change *self = change_of(op);
  switch (self->stage) {
  case STAGE_NEW:
    if (!json_bool(self->sandbox->access, "isNew", false)) break;
    cJSON_DeleteItemFromObjectCaseSensitive(self->sandbox->access, "isNew");
    return STEP_DONE;
  case STAGE_REQUEST: return after_connect(self);
  case STAGE_CONFIRM: /* it exists, so the route was missing */
    return self->uses_old_route ? fail(self) : request_connect(self, true);
  case STAGE_CHECK_CUT: /* only a resume from a pause restarts the tier's clock */
    if (self->status.is_paused || has_less_left(self, "cutMarginS")) return pause_before_cut(self);
    return STEP_DONE;
  case STAGE_PAUSE: break;
  }
  return request_connect(self, service_of(self->provider)->lacks_v2);
}

struct op *e2b_resume(struct provider *provider, struct sandbox *sandbox) {
  static const struct op_type type = {.name = "e2b.resume",
                                      .step = resume_step,
                                      .release = change_release,
                                      OP_STATE(struct change, stage, stage)};
  return change_new(&type, provider, sandbox);
}

static enum step request_pause(struct change *self) {
  struct e2b_request request = {
      .what = "pause the sandbox",
      .method = "POST",
      .body = "{}",
      .body_length = 2,
      .timeout_ms = PAUSE_TIMEOUT_MS,
      .repeatable = true,
      .conflict_is_final = true,
  };
  self->pauses++;
  return enter(self, STAGE_REQUEST,
               control_call(self->provider, &self->reply, request, "/sandboxes/%s/pause",
                            self->sandbox->id));
}

static enum step pause_step(struct op *op) {
  struct change *self = change_of(op);
  if (self->stage == STAGE_NEW) return request_pause(self);
  if (reply_is_success(&self->reply) || self->status.is_paused) return STEP_DONE;
  /* A conflict means that it is paused already, or between two states. */
  bool is_conflict = reply_status(&self->reply) == STATUS_CONFLICT;
  if (self->stage == STAGE_REQUEST) {
    bool is_unclear = is_conflict || reply_status(&self->reply) == STATUS_NOT_FOUND;
    return is_unclear ? inspect(self, STAGE_CONFIRM) : fail(self);
  }
  if (!is_conflict || self->pauses == MAX_PAUSE_ATTEMPTS) return fail(self);
  return enter(self, STAGE_NEW, op_sleep(op->driver, PAUSE_RETRY_MS));
}

struct op *e2b_pause(struct provider *provider, struct sandbox *sandbox) {
  static const struct op_type type = {.name = "e2b.pause",
                                      .step = pause_step,
                                      .release = change_release,
                                      OP_STATE(struct change, stage, stage)};
  return change_new(&type, provider, sandbox);
}

/* The reply to a renewal says little: 404 is also for a paused sandbox, and a success may have been
 * clamped to the tier's longest run. So the sandbox is looked up, whatever the reply was. */
static enum step renew_step(struct op *op) {
  struct change *self = change_of(op);
  if (self->stage == STAGE_NEW) {
    return enter(self, STAGE_REQUEST,
                 control_extend(self->provider, NULL, "renew the sandbox", "", self->sandbox->id,
                                "timeout"));
  }
  if (self->stage == STAGE_REQUEST) return inspect(self, STAGE_CHECK_CUT);
  if (self->stage == STAGE_PAUSE || self->status.is_paused) {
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
                                      OP_STATE(struct change, stage, stage)};
  return change_new(&type, provider, sandbox);
}

static enum step destroy_step(struct op *op) {
  struct change *self = change_of(op);
  if (self->stage == STAGE_REQUEST) {
    return reply_is_success(&self->reply) || reply_is_absence(&self->reply) ? STEP_DONE
                                                                            : fail(self);
  }
  struct e2b_request request = {
      .what = "destroy the sandbox", .method = "DELETE", .repeatable = true};
  return enter(
      self, STAGE_REQUEST,
      control_call(self->provider, &self->reply, request, "/sandboxes/%s", self->sandbox->id));
}

struct op *e2b_destroy(struct provider *provider, struct sandbox *sandbox) {
  static const struct op_type type = {.name = "e2b.destroy",
                                      .step = destroy_step,
                                      .release = change_release,
                                      OP_STATE(struct change, stage, stage)};
  return change_new(&type, provider, sandbox);
}
