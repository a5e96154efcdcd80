#include <curl/curl.h>
#include <string.h>
#include <time.h>

#include "backends/e2b/formats/records.h"
#include "backends/e2b/ops.h"
#include "backends/e2b/service.h"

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
    return op_await(op, control_call(self->provider, &self->reply, request, "/sandboxes/%s",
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

struct op *e2b_inspect(struct provider *provider, const struct sandbox *sandbox,
                       struct sandbox_status *status) {
  static const struct op_type type = {
      .name = "e2b.inspect", .step = inspection_step, .release = inspection_release};
  struct inspection *self = OP_NEW(provider->driver, &type, struct inspection);
  self->provider = provider;
  self->sandbox = sandbox;
  self->status = status;
  return &self->op;
}
