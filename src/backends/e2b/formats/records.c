#include "backends/e2b/formats/records.h"

#include <curl/curl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"

/* Sandboxes outlive an upgrade, so these may not change. */
#define LABEL_INSTALLATION "chatluna-installation"
#define LABEL_MACHINE "chatluna-machine"
#define LABEL_CONVERSATION "chatluna-conversation"
#define LABEL_STAMP "chatluna-stamp"

#define DIGITS "0123456789"
#define LOWER_CASE_AND_DIGITS "abcdefghijklmnopqrstuvwxyz" DIGITS
#define ALPHANUMERIC "ABCDEFGHIJKLMNOPQRSTUVWXYZ" LOWER_CASE_AND_DIGITS
#define ID_CHARACTERS ALPHANUMERIC "-_" /* compatible services use more than E2B's own */

enum { MAX_DOMAIN_BYTES = 260, MAX_TOKEN_BYTES = 4096, FIRST_MINOR_WITH_DEFAULT_USER = 4 };

cJSON *record_for_create(const struct provider *provider, const struct sandbox *sandbox) {
  const cJSON *settings = provider->settings;
  cJSON *record = cJSON_CreateObject();
  cJSON_AddStringToObject(record, "templateID", json_string(settings, "template", ""));
  cJSON_AddNumberToObject(record, "timeout", json_number(settings, "timeoutS", 0));
  cJSON_AddTrueToObject(record, "autoPause"); /* or the timeout destroys it */
  cJSON_AddBoolToObject(record, "allow_internet_access", json_bool(settings, "network", false));
  cJSON_AddFalseToObject(cJSON_AddObjectToObject(record, "network"), "allowPublicTraffic");

  cJSON *labels = cJSON_AddObjectToObject(record, "metadata");
  cJSON_AddStringToObject(labels, LABEL_INSTALLATION, provider->installation);
  cJSON_AddStringToObject(labels, LABEL_MACHINE, provider->machine);
  cJSON_AddStringToObject(labels, LABEL_CONVERSATION, sandbox->conversation);
  cJSON_AddStringToObject(labels, LABEL_STAMP, sandbox->stamp);
  return record;
}

/* The service decodes the value three times. No label has a character which that would change. */
void record_append_filter(struct buffer *url, const struct provider *provider,
                          const char *conversation) {
  buffer_printf(url, LABEL_INSTALLATION "%%3D%s%%26" LABEL_MACHINE "%%3D%s", provider->installation,
                provider->machine);
  if (conversation) buffer_printf(url, "%%26" LABEL_CONVERSATION "%%3D%s", conversation);
}

static bool is_word(const char *text, const char *alphabet, size_t capacity) {
  size_t length = strspn(text, alphabet);
  return length > 0 && length < capacity && !text[length];
}

static bool copy_word(char *to, size_t capacity, const char *text, const char *alphabet) {
  if (!is_word(text, alphabet, capacity)) return false;
  memcpy(to, text, strlen(text) + 1);
  return true;
}

bool record_read_id(const cJSON *record, struct sandbox *sandbox) {
  return copy_word(sandbox->id, sizeof sandbox->id, json_string(record, "sandboxID", ""),
                   ID_CHARACTERS);
}

bool record_read_listed(const cJSON *record, const struct provider *provider,
                        struct sandbox *sandbox) {
  const cJSON *labels = json_member(record, "metadata");
  bool is_paused = strcmp(json_string(record, "state", ""), "paused") == 0;
  sandbox->state = is_paused ? SANDBOX_PAUSED : SANDBOX_RUNNING;
  return strcmp(json_string(labels, LABEL_INSTALLATION, ""), provider->installation) == 0 &&
         strcmp(json_string(labels, LABEL_MACHINE, ""), provider->machine) == 0 &&
         copy_word(sandbox->conversation, sizeof sandbox->conversation,
                   json_string(labels, LABEL_CONVERSATION, ""), LOWER_CASE_AND_DIGITS "-_") &&
         copy_word(sandbox->stamp, sizeof sandbox->stamp, json_string(labels, LABEL_STAMP, ""),
                   LOWER_CASE_AND_DIGITS) &&
         record_read_id(record, sandbox);
}

/* E2B's own domains have one host for every sandbox, so connections to it can be shared. */
static char *envd_url(const char *domain, const char *id) {
  static const char *const own_domains[] = {"e2b.app", "e2b.dev", "e2b.pro"};
  for (size_t i = 0; i < COUNT_OF(own_domains); i++) {
    if (strcmp(domain, own_domains[i]) == 0) return string_format("https://sandbox.%s", domain);
  }
  return string_format("https://49983-%s.%s", id, domain);
}

static bool lacks_default_user(const char *version) {
  return strncmp(version, "0.", 2) == 0 &&
         strtol(version + 2, NULL, 10) < FIRST_MINOR_WITH_DEFAULT_USER;
}

bool record_read_access(const cJSON *record, const cJSON *settings, struct sandbox *sandbox,
                        struct error *error) {
  const char *token = json_string(record, "envdAccessToken", "");
  const char *domain = json_string(record, "domain", "");
  if (!*domain) domain = json_string(settings, "domain", "");
  if (!cJSON_IsObject(record) || !is_word(domain, ALPHANUMERIC ".-:", MAX_DOMAIN_BYTES) ||
      !is_word(sandbox->id, ID_CHARACTERS, sizeof sandbox->id)) {
    return error_set_reason(error, FAIL_BACKEND, "e2b.not-e2b",
                            "reach the sandbox: the service gave no usable address");
  }
  if (!is_word(token, ALPHANUMERIC "-._~+/=", MAX_TOKEN_BYTES)) {
    return error_set_reason(error, FAIL_UNSUPPORTED, "e2b.unsecured",
                            "reach the sandbox: the service gave it no access token");
  }
  char *url = envd_url(domain, sandbox->id);
  cJSON_Delete(sandbox->access);
  sandbox->access = cJSON_CreateObject();
  cJSON_AddStringToObject(sandbox->access, "id", sandbox->id);
  cJSON_AddStringToObject(sandbox->access, "url", json_string(settings, "sandboxUrl", url));
  cJSON_AddStringToObject(sandbox->access, "token", token);
  cJSON_AddBoolToObject(sandbox->access, "namesUser",
                        lacks_default_user(json_string(record, "envdVersion", "")));
  free(url);
  return true;
}

/* RFC 3339, respelled as a date that curl reads: "20260102 03:04:05 +0800". */
int64_t record_read_end(const cJSON *record) {
  static const char shape[] = "0000-00-00T00:00:00";
  const char *end = json_string(record, "endAt", "");
  for (size_t i = 0; shape[i]; i++) {
    bool fits = shape[i] == '0' ? end[i] >= '0' && end[i] <= '9' : end[i] == shape[i];
    if (!fits) return -1;
  }
  const char *zone = end + strlen(shape);
  zone += strspn(zone, "." DIGITS);
  if (strcmp(zone, "Z") == 0) zone = "+00:00";
  if (strlen(zone) != strlen("+00:00")) return -1;

  char date[sizeof "20260102 03:04:05 +0800"];
  (void)snprintf(date, sizeof date, "%.4s%.2s%.2s %.8s %.3s%.2s", end, end + strlen("0000-"),
                 end + strlen("0000-00-"), end + strlen("0000-00-00T"), zone,
                 zone + strlen("+00:"));
  return curl_getdate(date, NULL);
}
