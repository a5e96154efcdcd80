/* Calls to the Docker Engine API, in a version that both sides speak. */
#pragma once

#include "backends/backend.h"
#include "net/http.h"

enum {
  ENGINE_TIMEOUT_MS = 120 * 1000,
  ENGINE_RETRY_MS = 250, /* while a container is between two states */
};

enum engine_status {
  ENGINE_NOT_MODIFIED = 304, /* it is so already */
  ENGINE_BAD_REQUEST = 400,
  ENGINE_UNAUTHORIZED = 401,
  ENGINE_FORBIDDEN = 403,
  ENGINE_NOT_FOUND = 404,
  ENGINE_CONFLICT = 409,
};

/* A provider's `state`. */
struct engine {
  struct http_client *client;
  const char *url;
  unsigned api_minor;    /* as in /v1.41; 0 until negotiated */
  char architecture[32]; /* as Go spells it; known with the version */
};

struct engine *engine_of(struct provider *);
void engine_release(struct provider *);

/* All that we ask is safe to ask twice. */
struct engine_request {
  const char *what; /* a literal: "start the container" */
  const char *method;
  const char *header;           /* one more, which must outlive the call; or NULL */
  cJSON *json;                  /* a body, which the call frees */
  const struct buffer *archive; /* or a tar file */
  uint64_t timeout_ms;          /* 0 is ENGINE_TIMEOUT_MS */
  void (*on_body)(void *listener, const char *bytes, size_t length, struct error *);
  void *listener;
};

/* All zeroes is an empty reply. */
struct engine_reply {
  const char *what;
  struct http_reply http;
  cJSON *json; /* NULL unless the body is JSON */
};

/* Any status is a success. Empties `reply`, which must outlive the op, after reading the rest. */
struct op *engine_send(struct provider *, struct engine_reply *reply, struct engine_request,
                       const char *path_format, ...) PRINTF_LIKE(4, 5);
/* The same for "/containers/<id or name><suffix>". */
struct op *engine_send_container(struct provider *, struct engine_reply *, struct engine_request,
                                 const char *container, const char *suffix);
/* Asks for the engine's description of a container. */
struct op *engine_inspect(struct provider *, struct engine_reply *, const char *container);
/* Learns the version and the architecture. */
struct op *engine_negotiate(struct provider *);

int engine_reply_status(const struct engine_reply *);
bool engine_reply_is_success(const struct engine_reply *);
/* The engine's own words for a failure. */
const char *engine_reply_message(const struct engine_reply *);
/* The engine itself, and not some proxy before it, says that there is no such container. */
bool engine_reply_says_gone(const struct engine_reply *);
/* Sets the error to the engine's words, with `reason` unless the reply has a clearer one. */
void engine_reply_explain(const struct engine_reply *, const char *reason, struct error *);
/* Fails the op with that error. */
enum step engine_fail(struct op *, const struct engine_reply *, const char *reason);
/* Fails the op after attempts that all failed. The first error has the cause, and later ones tend
 * to follow from it; but the last wins if it says that the container is gone. */
enum step engine_give_up(struct op *, const struct error *first, const struct error *last);
void engine_reply_fini(struct engine_reply *);
