/* Reading the engine's replies; declared in engine.h. */
#include <string.h>

#include "backends/docker/engine.h"

int engine_reply_status(const struct engine_reply *reply) {
  return reply->http.head.status;
}

bool engine_reply_is_success(const struct engine_reply *reply) {
  return http_reply_is_success(&reply->http);
}

const char *engine_reply_message(const struct engine_reply *reply) {
  return json_string(reply->json, "message", buffer_string(&reply->http.body));
}

bool engine_reply_says_gone(const struct engine_reply *reply) {
  const char *message = json_string(reply->json, "message", "");
  return engine_reply_status(reply) == ENGINE_NOT_FOUND &&
         (strstr(message, "No such container") || strstr(message, "no such container"));
}

enum step engine_fail(struct op *op, const struct engine_reply *reply, const char *reason) {
  int status = engine_reply_status(reply);
  enum error_code code = FAIL_BACKEND;
  if (engine_reply_says_gone(reply)) {
    code = FAIL_NOT_FOUND;
    reason = SANDBOX_GONE;
  } else if (status == ENGINE_UNAUTHORIZED || status == ENGINE_FORBIDDEN) {
    code = FAIL_AUTH;
    reason = "docker.forbidden";
  }
  const char *message = engine_reply_message(reply);
  return op_fail(op, code, reason, "%s: %.*s (HTTP %d)", reply->what, (int)strcspn(message, "\r\n"),
                 message, status);
}

void engine_reply_fini(struct engine_reply *reply) {
  http_reply_fini(&reply->http);
  cJSON_Delete(reply->json);
  reply->json = NULL;
}
