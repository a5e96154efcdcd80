/* Requests to the control plane and to a sandbox's envd, with bounded retries. */
#pragma once

#include "backends/backend.h"
#include "backends/e2b/formats/reply.h"

/* A provider's state. */
struct service {
  struct http_client *client;
  bool lacks_v2;  /* an older route has worked where the newer one was missing */
  cJSON *orphans; /* of process.c: by sandbox id, the pid of a runner that may still be there */
  struct list processes; /* of process.c */
};

struct service *service_of(struct provider *);
void service_release(struct provider *);

struct e2b_request {
  const char *what; /* a constant; begins each error message */
  const char *method;
  const char *content_type; /* JSON by default */
  const char *body;
  size_t body_length;
  uint64_t timeout_ms;    /* for each attempt; 0 is the default */
  bool repeatable;        /* a second copy does no harm */
  bool conflict_is_final; /* otherwise a 409 means "not yet" */
  bool must_finish;       /* hanging up does harm, so an attempt outlives a cancel of the op */

  /* As in net/http.h. Once such a reply has begun, the request is not sent again. */
  void (*on_body)(void *listener, const char *bytes, size_t length, struct error *);
  void *listener;
};

/* Both copy the request, and succeed with any status. `reply` outlives the op, or is NULL. */

/* The only requests that carry the API key. */
struct op *control_send(struct provider *, struct e2b_reply *, struct e2b_request,
                        const char *path_format, ...) PRINTF_LIKE(4, 5);
/* `access` is a sandbox's. */
struct op *envd_send(struct provider *, const cJSON *access, struct e2b_reply *, struct e2b_request,
                     const char *path);

/* POSTs the settings' time to live to `<generation>/sandboxes/<id>/<action>`. Of the request it
 * takes `what` and `timeout_ms`. */
struct op *control_extend(struct provider *, struct e2b_reply *, struct e2b_request,
                          const char *generation, const char *id, const char *action);

/* For a step function: fails the op with what the reply means. */
enum step service_fail(struct op *, const struct provider *, const struct e2b_reply *);
