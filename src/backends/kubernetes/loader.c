/* Each installation has ConfigMaps of its own, so that it never removes one that another bot is
 * about to use. A running pod does not miss its ConfigMap. */
#include "backends/kubernetes/loader.h"

#include <openssl/evp.h>
#include <stdlib.h>
#include <string.h>

#include "backends/kubernetes/api.h"
#include "backends/kubernetes/identity.h"
#include "core/memory.h"

/* Its value is the processor. */
#define LABEL_LOADER "chatluna-environment/loader"
#define NAME_PREFIX "chatluna-loader-"

enum { NAME_HASH_DIGITS = 16, MAX_QUOTED_BYTES = 400 };

static const char *arch_of(const struct provider *provider) {
  return json_string(provider->settings, "arch", "");
}

static const struct runner_image *loader_for(const struct provider *provider) {
  char *platform = string_format("loader/linux-%s", arch_of(provider));
  const struct runner_image *loader = runner_images_find(provider->runners, platform);
  free(platform);
  return loader;
}

char *kubernetes_loader_name(const struct provider *provider) {
  const struct runner_image *loader = loader_for(provider);
  return string_format(NAME_PREFIX "%s-%.*s", provider->installation, NAME_HASH_DIGITS,
                       loader ? loader->hash : "missing");
}

bool kubernetes_loader_explain(const char *message, struct error *error) {
  if (!strstr(message, LOADER_PATH)) return false;
  bool is_foreign = strstr(message, "exec format error");
  if (!is_foreign && !strstr(message, "permission denied")) return false;
  error_set_reason(
      error, FAIL_UNSUPPORTED, is_foreign ? "kubernetes.wrong-processor" : "kubernetes.noexec",
      "start the pod: %.*s", (int)size_min(strcspn(message, "\r\n"), MAX_QUOTED_BYTES), message);
  return true;
}

/* The state names the request just answered. */
OP_STATES(publish_state, PUBLISH_NEW, PUBLISH_READ, PUBLISH_CREATE, PUBLISH_LIST, PUBLISH_DELETE);

struct publishing {
  struct op op;
  enum publish_state state;
  struct provider *provider;
  char *name;
  struct api_reply listing, reply;
  const cJSON *next; /* in `listing` */
};

static enum step enter(struct publishing *self, enum publish_state state, struct op *child) {
  self->state = state;
  return op_await(&self->op, child);
}

static enum step read_current(struct publishing *self) {
  if (!loader_for(self->provider)) {
    return op_fail(&self->op, FAIL_UNSUPPORTED, "kubernetes.no-runner",
                   "publish the loader: this package has none for linux-%s",
                   arch_of(self->provider));
  }
  return enter(
      self, PUBLISH_READ,
      api_get(self->provider, &self->reply, "look for the loader", API_CONFIG_MAPS, self->name));
}

/* Only after a new one was made, because the server goes through all ConfigMaps for this. */
static enum step list_own(struct publishing *self) {
  char *selector = string_format(LABEL_INSTALLATION "=%s," LABEL_LOADER "=%s",
                                 self->provider->installation, arch_of(self->provider));
  struct op *child =
      api_list(self->provider, &self->listing, "list old loaders", API_CONFIG_MAPS, selector, "");
  free(selector);
  return enter(self, PUBLISH_LIST, child);
}

static cJSON *config_map_new(const struct publishing *self) {
  cJSON *map = identity_object_new(self->provider, "ConfigMap", self->name, NULL);
  cJSON *labels = cJSON_GetObjectItem(cJSON_GetObjectItem(map, "metadata"), "labels");
  cJSON_DeleteItemFromObjectCaseSensitive(labels, LABEL_MACHINE);
  cJSON_AddStringToObject(labels, LABEL_LOADER, arch_of(self->provider));
  cJSON_AddTrueToObject(map, "immutable");

  const struct buffer *bytes = &loader_for(self->provider)->bytes;
  char *base64 = memory_alloc((bytes->length + 2) / 3 * 4 + 1);
  (void)EVP_EncodeBlock((uint8_t *)base64, (const uint8_t *)bytes->data, (int)bytes->length);
  cJSON_AddStringToObject(cJSON_AddObjectToObject(map, "binaryData"), LOADER_KEY, base64);
  free(base64);
  return map;
}

static enum step remove_next_old(struct publishing *self) {
  while (self->next) {
    const cJSON *map = self->next;
    self->next = map->next;
    const char *name = object_metadata(map, "name");
    if (strncmp(name, NAME_PREFIX, strlen(NAME_PREFIX)) != 0 || strcmp(name, self->name) == 0)
      continue;
    return enter(
        self, PUBLISH_DELETE,
        api_delete(self->provider, &self->reply, "remove an old loader", API_CONFIG_MAPS, map));
  }
  return STEP_DONE;
}

/* An old loader that stays is no reason to refuse a sandbox. */
static enum step warn(struct publishing *self, const struct api_reply *reply) {
  struct error error = {0};
  api_reply_explain(reply, &error);
  provider_report_warning(self->provider, error.reason, error.message);
  return STEP_DONE;
}

static enum step publishing_step(struct op *op) {
  struct publishing *self = container_of(op, struct publishing, op);
  struct api_reply *reply = &self->reply;
  switch (self->state) {
  case PUBLISH_NEW: return read_current(self);
  case PUBLISH_READ:
    if (api_reply_is_object(reply)) return STEP_DONE;
    if (api_reply_status(reply) != API_NOT_FOUND) return api_fail(op, reply);
    return enter(self, PUBLISH_CREATE,
                 api_create(self->provider, reply, "publish the loader", API_CONFIG_MAPS,
                            config_map_new(self)));
  case PUBLISH_CREATE:
    if (api_reply_status(reply) == API_CONFLICT) return STEP_DONE;
    return api_reply_is_success(reply) ? list_own(self) : api_fail(op, reply);
  case PUBLISH_LIST: {
    if (!api_reply_is_success(&self->listing)) return warn(self, &self->listing);
    const cJSON *items = json_member(self->listing.json, "items");
    self->next = cJSON_IsArray(items) ? items->child : NULL;
    return remove_next_old(self);
  }
  case PUBLISH_DELETE: break;
  }
  return api_reply_says_deleted(reply, API_CONFIG_MAPS) ? remove_next_old(self) : warn(self, reply);
}

static void publishing_release(struct op *op) {
  struct publishing *self = container_of(op, struct publishing, op);
  api_reply_fini(&self->listing);
  api_reply_fini(&self->reply);
  free(self->name);
}

struct op *kubernetes_loader_publish(struct provider *provider) {
  static const struct op_type type = {.name = "kubernetes.publish",
                                      .step = publishing_step,
                                      .release = publishing_release,
                                      OP_STATE(struct publishing, state, publish_state)};
  struct publishing *self = OP_NEW(provider->driver, &type, struct publishing);
  self->provider = provider;
  self->name = kubernetes_loader_name(provider);
  return &self->op;
}
