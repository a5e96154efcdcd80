/* What the API server's replies mean. It does no I/O. */
#include <string.h>

#include "backends/kubernetes/api.h"

static const char *metadata_member(const cJSON *object, const char *member, const char *key) {
  return json_string(json_member(json_member(object, "metadata"), member), key, "");
}

const char *object_metadata(const cJSON *object, const char *key) {
  return json_string(json_member(object, "metadata"), key, "");
}

const char *object_label(const cJSON *object, const char *key) {
  return metadata_member(object, "labels", key);
}

const char *object_annotation(const cJSON *object, const char *key) {
  return metadata_member(object, "annotations", key);
}

const char *object_owner_uid(const cJSON *object) {
  const cJSON *owners = json_member(json_member(object, "metadata"), "ownerReferences");
  return json_string(cJSON_GetArrayItem(owners, 0), "uid", "");
}

bool object_is_terminating(const cJSON *object) {
  return *object_metadata(object, "deletionTimestamp") != '\0';
}

void api_reply_parse(struct api_reply *reply) {
  cJSON_Delete(reply->json);
  reply->json = cJSON_ParseWithLength(buffer_string(&reply->http.body), reply->http.body.length);
}

void api_reply_fini(struct api_reply *reply) {
  http_reply_fini(&reply->http);
  cJSON_Delete(reply->json);
  reply->json = NULL;
}

int api_reply_status(const struct api_reply *reply) {
  return reply->http.head.status;
}

bool api_reply_is_success(const struct api_reply *reply) {
  return http_reply_is_success(&reply->http);
}

bool api_reply_is_object(const struct api_reply *reply) {
  const char *name = object_metadata(reply->json, "name");
  return api_reply_is_success(reply) && *name && *name != '.' && /* which a URL would resolve */
         *object_metadata(reply->json, "uid");
}

static bool is_status(const struct api_reply *reply) {
  return strcmp(json_string(reply->json, "kind", ""), "Status") == 0;
}

bool api_reply_says_missing(const struct api_reply *reply, const char *resource) {
  return api_reply_status(reply) == API_NOT_FOUND && is_status(reply) &&
         strcmp(json_string(json_member(reply->json, "details"), "kind", ""), resource) == 0;
}

bool api_reply_says_deleted(const struct api_reply *reply, const char *resource) {
  return api_reply_is_object(reply) || api_reply_says_missing(reply, resource) ||
         (is_status(reply) &&
          (api_reply_is_success(reply) || api_reply_status(reply) == API_CONFLICT));
}

const char *api_reply_message(const struct api_reply *reply) {
  return json_string(reply->json, "message", buffer_string(&reply->http.body));
}

/* Only the words tell these apart. */
static const char *reason_for_refusal(const char *message) {
  if (strstr(message, "User \"system:anonymous\"")) return "kubernetes.unauthorized";
  if (strstr(message, "User \"") && strstr(message, "\" cannot ")) return "kubernetes.forbidden";
  if (strstr(message, "violates PodSecurity")) return "kubernetes.pod-security";
  if (strstr(message, "exceeded quota") || strstr(message, "failed quota"))
    return "kubernetes.quota";
  if (strstr(message, "RuntimeClass")) return "kubernetes.runtime-class";
  if (strstr(message, "because it is being terminated")) return "kubernetes.no-namespace";
  return "kubernetes.admission";
}

static const char *reason_for_reply(const struct api_reply *reply) {
  int status = api_reply_status(reply);
  const char *message = api_reply_message(reply);
  if (status == API_UNAUTHORIZED) return "kubernetes.unauthorized";
  if (status == API_TOO_MANY_REQUESTS) return "kubernetes.busy";
  if (!is_status(reply))
    return status < API_SERVER_ERROR ? "kubernetes.not-an-api" : "kubernetes.api-error";
  if (status == API_FORBIDDEN) return reason_for_refusal(message);
  if (api_reply_says_missing(reply, "namespaces")) return "kubernetes.no-namespace";
  if (status == API_INVALID || strstr(message, "admission webhook")) return "kubernetes.admission";
  return "kubernetes.api-error";
}

static enum error_code code_for_reason(const char *reason) {
  if (strcmp(reason, "kubernetes.unauthorized") == 0) return FAIL_AUTH;
  if (strcmp(reason, "kubernetes.forbidden") == 0) return FAIL_AUTH;
  bool is_limit = strcmp(reason, "kubernetes.quota") == 0 || strcmp(reason, "kubernetes.busy") == 0;
  return is_limit ? FAIL_LIMIT : FAIL_BACKEND;
}

void api_reply_explain(const struct api_reply *reply, struct error *error) {
  enum { MAX_QUOTED_BYTES = 640 };
  const char *reason = reason_for_reply(reply);
  const char *message = api_reply_is_success(reply) ? "the reply is not what a cluster sends"
                                                    : api_reply_message(reply);
  error_set_reason(error, code_for_reason(reason), reason, "%s: %.*s (HTTP %d)", reply->what,
                   (int)size_min(strcspn(message, "\r\n"), MAX_QUOTED_BYTES), message,
                   api_reply_status(reply));
}

enum step api_fail(struct op *op, const struct api_reply *reply) {
  struct error error = {0};
  api_reply_explain(reply, &error);
  op_cancel(op, &error);
  return STEP_DONE;
}
