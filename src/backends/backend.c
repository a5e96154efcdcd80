#include "backends/backend.h"

#include <stdlib.h>

#include "core/memory.h"

enum { MAX_LISTED_SANDBOXES = 10000 };

struct provider *provider_new(const struct backend *backend, struct driver *driver,
                              const struct runner_images *runners, cJSON *settings,
                              const char *installation, const char *machine) {
  struct provider *provider = memory_alloc(sizeof *provider);
  *provider = (struct provider){
      .backend = backend,
      .driver = driver,
      .runners = runners,
      .settings = settings,
      .installation = string_copy(installation),
      .machine = string_copy(machine),
      .references = 1,
  };
  return provider;
}

void provider_listen(struct provider *provider, void (*on_event)(void *, cJSON *), void *listener) {
  provider->on_event = on_event;
  provider->listener = listener;
}

struct provider *provider_retain(struct provider *provider) {
  provider->references++;
  return provider;
}

void provider_release(struct provider *provider) {
  if (!provider || --provider->references > 0) return;
  if (provider->backend->release) provider->backend->release(provider);
  cJSON_Delete(provider->settings);
  free(provider->installation);
  free(provider->machine);
  free(provider);
}

static cJSON *event_new(const char *type, const char *key, const char *value) {
  cJSON *event = cJSON_CreateObject();
  cJSON_AddStringToObject(event, "type", type);
  cJSON_AddStringToObject(event, key, value);
  return event;
}

static void report(struct provider *provider, cJSON *event) {
  if (provider->on_event) {
    provider->on_event(provider->listener, event);
  } else {
    cJSON_Delete(event);
  }
}

void provider_report_step(struct provider *provider, const char *step, const char *detail) {
  cJSON *event = event_new("step", "step", step);
  if (detail) cJSON_AddStringToObject(event, "detail", detail);
  report(provider, event);
}

void provider_report_progress(struct provider *provider, const char *step, uint64_t done,
                              uint64_t total) {
  cJSON *event = event_new("step", "step", step);
  cJSON_AddNumberToObject(event, "done", (double)done);
  cJSON_AddNumberToObject(event, "total", (double)total);
  report(provider, event);
}

void provider_report_warning(struct provider *provider, const char *reason, const char *message) {
  cJSON *event = event_new("warning", "reason", reason);
  cJSON_AddStringToObject(event, "message", message);
  report(provider, event);
}

void provider_report_host_key(struct provider *provider, const char *fingerprint) {
  report(provider, event_new("hostKey", "fingerprint", fingerprint));
}

void provider_report_hop_key(struct provider *provider, const char *name, const char *place,
                             const char *fingerprint) {
  cJSON *event = event_new("hopKey", "name", name);
  cJSON_AddStringToObject(event, "place", place);
  cJSON_AddStringToObject(event, "fingerprint", fingerprint);
  report(provider, event);
}

struct sandbox *sandbox_list_add(struct sandbox_list *list) {
  if (list->count == MAX_LISTED_SANDBOXES) return NULL;
  bool is_full = (list->count & (list->count - 1)) == 0; /* the capacity is a power of two */
  if (is_full) {
    size_t capacity = list->count ? list->count * 2 : 1;
    list->items = memory_resize(list->items, capacity * sizeof *list->items);
  }
  list->items[list->count] = (struct sandbox){0};
  return &list->items[list->count++];
}

void sandbox_list_fini(struct sandbox_list *list) {
  for (size_t i = 0; i < list->count; i++) cJSON_Delete(list->items[i].access);
  free(list->items);
  *list = (struct sandbox_list){0};
}

uint64_t random_number(void) {
  uint64_t number = uv_hrtime(); /* stays if the system has no random numbers */
  (void)uv_random(NULL, NULL, &number, sizeof number, 0, NULL);
  return number;
}
