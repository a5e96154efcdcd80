#include "backends/e2b/formats/reply.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_QUOTED_BYTES = 300, MAX_DELAY_S = 24 * 60 * 60 };

static const char *message_of(const struct e2b_reply *reply) {
  return json_string(reply->json, "message", "");
}

static bool says(const struct e2b_reply *reply, const char *words) {
  return strstr(message_of(reply), words) != NULL;
}

/* The control plane and the proxy before envd repeat the status in the body. */
static bool is_from_service(const struct e2b_reply *reply) {
  return json_number(reply->json, "code", -1) == reply_status(reply);
}

static bool is_from_router(const struct e2b_reply *reply) {
  return says(reply, "no matching operation");
}

static bool is_about_template(const struct e2b_reply *reply) {
  return says(reply, "template") || says(reply, "Template");
}

static bool is_at_quota(const struct e2b_reply *reply) {
  return reply_status(reply) == STATUS_TOO_MANY && says(reply, "concurrent") &&
         says(reply, "sandboxes");
}

bool reply_is_absence(const struct e2b_reply *reply) {
  return reply_status(reply) == STATUS_NOT_FOUND && is_from_service(reply) &&
         !is_from_router(reply);
}

bool reply_may_lack_route(const struct e2b_reply *reply) {
  int status = reply_status(reply);
  return (status == STATUS_NOT_FOUND && !is_about_template(reply)) ||
         status == STATUS_NO_SUCH_METHOD || (status == STATUS_BAD_REQUEST && is_from_router(reply));
}

static bool advises(const struct e2b_reply *reply, const char *verdict) {
  const char *advice = http_head_find(&reply->http.head, "should-retry");
  return advice && strcmp(advice, verdict) == 0;
}

enum retry reply_retry(const struct e2b_reply *reply) {
  int status = reply_status(reply);
  if (status < STATUS_BAD_REQUEST || advises(reply, "false")) return RETRY_NEVER;
  if (status == STATUS_TOO_MANY && !is_at_quota(reply)) return RETRY_RATE_LIMITED;
  if (advises(reply, "true")) return RETRY_REFUSED;
  if (status == STATUS_CONFLICT && is_from_service(reply)) return RETRY_REFUSED;
  if (status == STATUS_UNAVAILABLE && is_from_service(reply) && !reply->is_from_envd) {
    return RETRY_REFUSED; /* no capacity */
  }
  bool is_fault = status >= STATUS_SERVER_ERROR;
  return is_fault ? RETRY_IF_REPEATABLE : RETRY_NEVER;
}

uint64_t reply_delay_ms(const struct e2b_reply *reply) {
  const char *header = http_head_find(&reply->http.head, "retry-after");
  long seconds = header ? strtol(header, NULL, 10) : 0;
  if (seconds < 0) return 0;
  return (uint64_t)(seconds < MAX_DELAY_S ? seconds : MAX_DELAY_S) * 1000;
}

struct cause {
  enum error_code code;
  const char *reason;
};

static struct cause control_cause(const struct e2b_reply *reply) {
  int status = reply_status(reply);
  if (status == STATUS_UNAUTHORIZED) return (struct cause){FAIL_AUTH, "e2b.wrong-key"};
  if (is_at_quota(reply)) return (struct cause){FAIL_LIMIT, "e2b.quota"};
  if (status == STATUS_TOO_MANY) return (struct cause){FAIL_LIMIT, "e2b.rate-limit"};
  if (status >= STATUS_SERVER_ERROR) return (struct cause){FAIL_UNREACHABLE, "e2b.unavailable"};
  if (!is_from_service(reply) || is_from_router(reply)) {
    return (struct cause){FAIL_BACKEND, "e2b.not-e2b"};
  }
  bool is_denial = status == STATUS_FORBIDDEN || status == STATUS_PAYMENT_REQUIRED;
  if ((is_denial || status == STATUS_NOT_FOUND) && is_about_template(reply)) {
    return (struct cause){FAIL_NOT_FOUND, "e2b.no-template"};
  }
  if (is_denial) return (struct cause){FAIL_DENIED, "e2b.forbidden"};
  return (struct cause){FAIL_BACKEND, "e2b.refused"};
}

/* The proxy has looked for "<port>-<id>." in the host name, and not at the headers. */
static bool is_about_host(const struct e2b_reply *reply) {
  const char *text = buffer_string(&reply->http.body);
  return reply_status(reply) == STATUS_BAD_REQUEST &&
         (strstr(text, "Invalid host") || strstr(text, "Invalid sandbox port"));
}

static struct cause cause_of(const struct e2b_reply *reply) {
  int status = reply_status(reply);
  if (status == STATUS_PROXY_LOGIN) return (struct cause){FAIL_UNREACHABLE, "net.proxy"};
  if (!reply->is_from_envd) return control_cause(reply);
  if (status == STATUS_TOO_MANY) return (struct cause){FAIL_LIMIT, "e2b.rate-limit"};
  if (is_about_host(reply)) return (struct cause){FAIL_UNREACHABLE, "e2b.unrouted-host"};
  return (struct cause){FAIL_UNREACHABLE, "e2b.sandbox-unreachable"};
}

void reply_explain(const struct e2b_reply *reply, const char *secret, struct error *error) {
  struct cause cause = cause_of(reply);
  const char *message = message_of(reply);
  if (!*message || says(reply, secret)) message = "not the expected reply";
  error_set_reason(error, cause.code, cause.reason, "%s: %.*s (HTTP %d)", reply->what,
                   MAX_QUOTED_BYTES, message, reply_status(reply));
}

void reply_fini(struct e2b_reply *reply) {
  http_reply_fini(&reply->http);
  cJSON_Delete(reply->json);
  reply->json = NULL;
}
