#include "backends/docker/identity.h"

#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "net/http.h"

#define LABEL_INSTALLATION "chatluna-environment.installation"
#define LABEL_MACHINE "chatluna-environment.machine"
#define LABEL_CONVERSATION "chatluna-environment.conversation"
#define LABEL_STAMP "chatluna-environment.stamp"

char *identity_name(const struct provider *provider, const char *conversation) {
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

/* An inspection has `Name`, and an item of a list has `Names`. Both begin with a slash. */
static bool is_named(const cJSON *container, const char *name) {
  const char *own = json_string(container, "Name", "");
  if (*own == '/' && strcmp(own + 1, name) == 0) return true;
  const cJSON *names = json_member(container, "Names");
  const cJSON *item = NULL;
  cJSON_ArrayForEach (item, names) {
    own = cJSON_GetStringValue(item);
    if (own && *own == '/' && strcmp(own + 1, name) == 0) return true;
  }
  return false;
}

bool identity_read(const struct provider *provider, const cJSON *container,
                   struct sandbox *sandbox) {
  const cJSON *config = json_member(container, "Config");
  const cJSON *labels = json_member(config ? config : container, "Labels");
  const char *conversation = json_string(labels, LABEL_CONVERSATION, "");
  char *name = identity_name(provider, conversation);
  struct sandbox found = *sandbox;
  bool ours = *conversation && is_named(container, name) &&
              strcmp(json_string(labels, LABEL_INSTALLATION, ""), provider->installation) == 0 &&
              strcmp(json_string(labels, LABEL_MACHINE, ""), provider->machine) == 0 &&
              copy_token(found.conversation, sizeof found.conversation, conversation) &&
              copy_token(found.stamp, sizeof found.stamp, json_string(labels, LABEL_STAMP, "")) &&
              identity_read_id(container, &found);
  free(name);
  if (ours) *sandbox = found;
  return ours;
}
