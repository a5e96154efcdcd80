#include "backends/docker/identity.h"

#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "net/http.h"

#define LABEL_INSTALLATION "chatluna-environment.installation"
#define LABEL_MACHINE "chatluna-environment.machine"
#define LABEL_CONVERSATION "chatluna-environment.conversation"
#define LABEL_STAMP "chatluna-environment.stamp"

char *docker_identity_name(const struct provider *provider, const char *conversation) {
  return string_format("chatluna-%s-%s-%s", provider->installation, provider->machine,
                       conversation);
}

cJSON *identity_labels(const struct provider *provider, const struct sandbox *sandbox) {
  cJSON *labels = cJSON_CreateObject();
  cJSON_AddStringToObject(labels, LABEL_INSTALLATION, provider->installation);
  cJSON_AddStringToObject(labels, LABEL_MACHINE, provider->machine);
  cJSON_AddStringToObject(labels, LABEL_CONVERSATION, sandbox->conversation);
  cJSON_AddStringToObject(labels, LABEL_STAMP, sandbox->stamp);
  return labels;
}

void identity_append_filter(const struct provider *provider, struct buffer *url) {
  char *filter =
      string_format("{\"label\":[\"" LABEL_INSTALLATION "=%s\",\"" LABEL_MACHINE "=%s\"]}",
                    provider->installation, provider->machine);
  url_append_escaped(url, filter);
  free(filter);
}

static bool copy_token(char *destination, size_t size, const char *token) {
  size_t length = strspn(token, "abcdefghijklmnopqrstuvwxyz0123456789-_");
  if (token[length] != '\0' || length >= size) return false;
  memcpy(destination, token, length + 1);
  return true;
}

bool identity_read_id(const cJSON *container, struct sandbox *sandbox) {
  const char *id = json_string(container, "Id", "");
  return *id && copy_token(sandbox->id, sizeof sandbox->id, id);
}

static bool starts_with(const char *text, const char *prefix) {
  return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* The key in a name, which begins with a slash, if it fits the label. Only a spare is renamed. */
static bool read_key(const char *name, const char *prefix, const char *label,
                     struct sandbox *sandbox) {
  if (!name || *name != '/' || !starts_with(name + 1, prefix)) return false;
  const char *key = name + 1 + strlen(prefix);
  bool was_spare = starts_with(label, SPARE_KEY_PREFIX);
  if (was_spare && strcmp(key, label) == 0) {
    size_t length = strlen(SPARE_KEY_PREFIX);
    memcpy(sandbox->conversation, key, length);
    return copy_token(sandbox->conversation + length, sizeof sandbox->conversation - length,
                      key + length);
  }
  return *key && (was_spare || strcmp(key, label) == 0) &&
         copy_token(sandbox->conversation, sizeof sandbox->conversation, key);
}

/* An inspection has `Name`, and an item of a list has `Names`. */
static bool read_any_key(const struct provider *provider, const cJSON *container, const char *label,
                         struct sandbox *sandbox) {
  char *prefix = docker_identity_name(provider, "");
  bool found = read_key(json_string(container, "Name", NULL), prefix, label, sandbox);
  const cJSON *name = NULL;
  cJSON_ArrayForEach (name, json_member(container, "Names")) {
    found = found || read_key(cJSON_GetStringValue(name), prefix, label, sandbox);
  }
  free(prefix);
  return found;
}

bool docker_identity_read(const struct provider *provider, const cJSON *container,
                          struct sandbox *sandbox) {
  const cJSON *config = json_member(container, "Config");
  const cJSON *labels = json_member(config ? config : container, "Labels");
  struct sandbox found = *sandbox;
  bool ours =
      strcmp(json_string(labels, LABEL_INSTALLATION, ""), provider->installation) == 0 &&
      strcmp(json_string(labels, LABEL_MACHINE, ""), provider->machine) == 0 &&
      read_any_key(provider, container, json_string(labels, LABEL_CONVERSATION, ""), &found) &&
      copy_token(found.stamp, sizeof found.stamp, json_string(labels, LABEL_STAMP, "")) &&
      identity_read_id(container, &found);
  if (ours) *sandbox = found;
  return ours;
}
