/* Calls to a cluster's API server, within the machine's namespace. */
#pragma once

#include "backends/backend.h"
#include "net/http.h"

enum { API_TIMEOUT_MS = 30 * 1000 };

enum api_status {
  API_UNAUTHORIZED = 401,
  API_FORBIDDEN = 403,
  API_NOT_FOUND = 404,
  API_CONFLICT = 409,
  API_EXPIRED = 410,
  API_INVALID = 422,
  API_TOO_MANY_REQUESTS = 429,
  API_SERVER_ERROR = 500,
};

#define API_PODS "pods"
#define API_CLAIMS "persistentvolumeclaims"
#define API_CONFIG_MAPS "configmaps"

/* A provider's `state`. */
struct api {
  struct http_client *client;
  char *url; /* for the client; its host is the name that the certificate must have */
  const char *namespace_name;
  uint64_t rules_delay_ms; /* how long a new pod may be open, if a proof has seen one that was */

  /* Private. */
  char *host_header;
  const char *base_path; /* of `url` */
  char *authorization;   /* the whole header, or NULL */
  uint64_t token_due_ms; /* on the loop's clock */
  unsigned in_flight;
  struct list queue; /* of the requests that wait for their turn */
};

struct api *api_of(struct provider *);
void api_release(struct provider *);

/* All that we ask is safe to ask twice, since each object has a fixed name. */
struct api_request {
  const char *what;   /* a literal: "create the pod" */
  const char *method; /* the body of a PATCH is a JSON merge patch */
  cJSON *json;        /* a body, which the call frees */
  bool metadata_only; /* for a list: its items need nothing else */
};

/* All zeroes is an empty reply. */
struct api_reply {
  const char *what;
  struct http_reply http;
  cJSON *json; /* NULL unless the body is JSON */
};

/* Any status is a success. It waits and asks again when the server says so, and after a 401 if the
 * token file has changed. Empties `reply`, which must outlive the op, after reading the rest. */
struct op *api_send(struct provider *, struct api_reply *reply, struct api_request,
                    const char *path_format, ...) PRINTF_LIKE(4, 5);
/* The same for "/api/v1/namespaces/<ours>/<resource>[/<name>][?<query>]". The last two may be
 * NULL. */
struct op *api_send_to(struct provider *, struct api_reply *, struct api_request,
                       const char *resource, const char *name, const char *query);
struct op *api_get(struct provider *, struct api_reply *, const char *what, const char *resource,
                   const char *name);
/* A page of the objects that a label selector finds, with only their metadata. `token` is the
 * `continue` of the page before, or "". */
struct op *api_list(struct provider *, struct api_reply *, const char *what, const char *resource,
                    const char *selector, const char *token);
/* Takes the object. */
struct op *api_create(struct provider *, struct api_reply *, const char *what, const char *resource,
                      cJSON *object);
/* Deletes this object and no namesake: that is a conflict. The object is read at once. */
struct op *api_delete(struct provider *, struct api_reply *, const char *what, const char *resource,
                      const cJSON *object);

/* For a request that is written by hand: await this first. It reads the token file if that is due,
 * or if the server has just refused the token. */
struct op *api_authorize(struct provider *, bool was_refused);
/* Appends "GET <path> HTTP/1.1", `Host` and any `Authorization`, each with its line end. */
void api_append_head(struct provider *, struct buffer *request, const char *path);
/* Sets `json`, once `http` has been filled in by hand. */
void api_reply_parse(struct api_reply *);

int api_reply_status(const struct api_reply *);
bool api_reply_is_success(const struct api_reply *);
/* It is a success, and its body is an object with a name and a uid. */
bool api_reply_is_object(const struct api_reply *);
/* The API server itself, and not some proxy before it, says that there is no such object. */
bool api_reply_says_missing(const struct api_reply *, const char *resource);
/* For a delete: the object is gone or going, or its name is another's by now. */
bool api_reply_says_deleted(const struct api_reply *, const char *resource);
/* The server's own words for a failure. */
const char *api_reply_message(const struct api_reply *);
/* Sets the error to those words. Its reason is one of kubernetes.unauthorized, .forbidden,
 * .pod-security, .quota, .runtime-class, .no-namespace, .admission, .busy, .not-an-api and
 * .api-error. */
void api_reply_explain(const struct api_reply *, struct error *);
/* Fails the op with that error. */
enum step api_fail(struct op *, const struct api_reply *);
void api_reply_fini(struct api_reply *);

/* Each gives "" for what an object lacks. `key` is a member of its metadata, such as "uid". */
const char *object_metadata(const cJSON *object, const char *key);
const char *object_label(const cJSON *object, const char *key);
const char *object_annotation(const cJSON *object, const char *key);
const char *object_owner_uid(const cJSON *object);
bool object_is_terminating(const cJSON *object);
