/* What a reply of the control plane or of envd means. It does no I/O. */
#pragma once

#include "core/json.h"
#include "net/http.h"

enum http_status {
  STATUS_OK = 200,
  STATUS_BAD_REQUEST = 400,
  STATUS_UNAUTHORIZED = 401,
  STATUS_PAYMENT_REQUIRED = 402,
  STATUS_FORBIDDEN = 403,
  STATUS_NOT_FOUND = 404,
  STATUS_NO_SUCH_METHOD = 405,
  STATUS_PROXY_LOGIN = 407,
  STATUS_CONFLICT = 409,
  STATUS_TOO_MANY = 429,
  STATUS_SERVER_ERROR = 500,
  STATUS_UNAVAILABLE = 503,
};

/* All zeroes is an empty reply. */
struct e2b_reply {
  struct http_reply http;
  cJSON *json;      /* NULL unless the body is JSON */
  const char *what; /* of the request */
  bool is_from_envd;
};

static inline int reply_status(const struct e2b_reply *reply) {
  return reply->http.head.status;
}

static inline bool reply_is_success(const struct e2b_reply *reply) {
  return http_reply_is_success(&reply->http);
}

/* The service itself, and not a gateway or its router, says that there is no such thing. */
bool reply_is_absence(const struct e2b_reply *);
/* The service may be of a generation without this route. */
bool reply_may_lack_route(const struct e2b_reply *);

enum retry {
  RETRY_NEVER,
  RETRY_IF_REPEATABLE, /* the request may have had its effect */
  RETRY_REFUSED,       /* it had none */
  RETRY_RATE_LIMITED,  /* nor had this */
};

enum retry reply_retry(const struct e2b_reply *);
/* From `Retry-After`, or 0. */
uint64_t reply_delay_ms(const struct e2b_reply *);

/* Names the cause of a reply that is not the one hoped for. `secret` is kept out of the message. */
void reply_explain(const struct e2b_reply *, const char *secret, struct error *);

/* Leaves it empty. */
void reply_fini(struct e2b_reply *);
