#include "backends/kubernetes/identity.h"

#include <openssl/sha.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "backends/kubernetes/api.h"
#include "core/memory.h"

#define NAME_PREFIX "chatluna-"
#define ALPHANUMERIC "abcdefghijklmnopqrstuvwxyz0123456789"

enum { HASH_BYTES = 16, MAX_UID_LENGTH = 64 };

struct object_name identity_name(const struct provider *provider, const char *conversation) {
  char *text = string_format("%s/%s/%s", provider->installation, provider->machine, conversation);
  unsigned char hash[SHA256_DIGEST_LENGTH];
  if (!SHA256((const unsigned char *)text, strlen(text), hash)) abort(); /* out of memory */
  free(text);
  struct object_name name = {NAME_PREFIX};
  char *digits = name.text + strlen(NAME_PREFIX);
  for (size_t i = 0; i < HASH_BYTES; i++) (void)snprintf(digits + 2 * i, 3, "%02x", hash[i]);
  return name;
}

struct object_name identity_name_of(const char *id) {
  struct object_name name = {0};
  memcpy(name.text, id, size_min(strcspn(id, "_"), sizeof name.text - 1));
  return name;
}

const char *identity_uid_of(const char *id) {
  const char *mark = strchr(id, '_');
  return mark ? mark + 1 : "";
}

cJSON *identity_object_new(const struct provider *provider, const char *kind, const char *name,
                           const cJSON *owner) {
  cJSON *object = cJSON_CreateObject();
  cJSON_AddStringToObject(object, "apiVersion", "v1");
  cJSON_AddStringToObject(object, "kind", kind);
  cJSON *metadata = cJSON_AddObjectToObject(object, "metadata");
  cJSON_AddStringToObject(metadata, "name", name);
  cJSON *labels = cJSON_AddObjectToObject(metadata, "labels");
  cJSON_AddStringToObject(labels, "app.kubernetes.io/managed-by", "chatluna-environment");
  cJSON_AddStringToObject(labels, LABEL_INSTALLATION, provider->installation);
  cJSON_AddStringToObject(labels, LABEL_MACHINE, provider->machine);
  if (!owner) return object;

  cJSON *reference = cJSON_CreateObject();
  cJSON_AddItemToArray(cJSON_AddArrayToObject(metadata, "ownerReferences"), reference);
  cJSON_AddStringToObject(reference, "apiVersion", "v1");
  cJSON_AddStringToObject(reference, "kind", "PersistentVolumeClaim");
  cJSON_AddStringToObject(reference, "name", object_metadata(owner, "name"));
  cJSON_AddStringToObject(reference, "uid", object_metadata(owner, "uid"));
  cJSON_AddTrueToObject(reference, "controller"); /* or draining a node takes --force */
  return object;
}

static cJSON *find_or_add(cJSON *object, const char *key) {
  cJSON *member = cJSON_GetObjectItemCaseSensitive(object, key);
  return member ? member : cJSON_AddObjectToObject(object, key);
}

void identity_annotate(cJSON *object, const char *key, const char *value) {
  cJSON_AddStringToObject(find_or_add(find_or_add(object, "metadata"), "annotations"), key, value);
}

static bool consists_of(const char *text, const char *characters, size_t size) {
  size_t length = strspn(text, characters);
  return text[length] == '\0' && length < size;
}

bool identity_is_spare(const char *key) {
  return strncmp(key, SPARE_KEY_PREFIX, strlen(SPARE_KEY_PREFIX)) == 0;
}

bool identity_is_bound_elsewhere(const cJSON *claim, const struct sandbox *sandbox) {
  const char *binding = object_annotation(claim, ANNOTATION_BINDING);
  return identity_is_spare(sandbox->conversation) && *binding &&
         strcmp(binding, json_string(sandbox->access, ANNOTATION_BINDING, "")) != 0;
}

static bool is_key(const char *key) {
  size_t prefix = identity_is_spare(key) ? strlen(SPARE_KEY_PREFIX) : 0;
  return *key && consists_of(key + prefix, ALPHANUMERIC "-_", CONVERSATION_KEY_BYTES - prefix);
}

bool identity_read(const struct provider *provider, const cJSON *claim, struct sandbox *sandbox) {
  const char *name = object_metadata(claim, "name"), *uid = object_metadata(claim, "uid");
  const char *key = object_annotation(claim, ANNOTATION_CONVERSATION);
  const char *stamp = object_annotation(claim, ANNOTATION_STAMP);
  bool ours = strcmp(object_label(claim, LABEL_INSTALLATION), provider->installation) == 0 &&
              strcmp(object_label(claim, LABEL_MACHINE), provider->machine) == 0 && *name && *uid &&
              consists_of(name, ALPHANUMERIC "-", sizeof(struct object_name)) &&
              consists_of(uid, ALPHANUMERIC "-", MAX_UID_LENGTH) && is_key(key) &&
              consists_of(stamp, ALPHANUMERIC, sizeof sandbox->stamp);
  if (!ours) return false;
  (void)snprintf(sandbox->id, sizeof sandbox->id, "%s_%s", name, uid);
  (void)snprintf(sandbox->conversation, sizeof sandbox->conversation, "%s", key);
  (void)snprintf(sandbox->stamp, sizeof sandbox->stamp, "%s", stamp);
  return true;
}
