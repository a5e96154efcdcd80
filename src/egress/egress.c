/* A machine's rules as they are now, and its ways out. */
#include <stdlib.h>

#include "core/memory.h"
#include "egress/internal.h"

enum { OWN_ADDRESSES_LIFE_MS = 5000 };

struct egress *egress_new(struct driver *driver) {
  struct egress *self = memory_alloc(sizeof *self);
  self->driver = driver;
  list_init(&self->streams);
  return self;
}

static struct egress_limits read_limits(const cJSON *limits) {
  return (struct egress_limits){
      .connections = json_uint(limits, "connections", 64),
      .machine_connections = json_uint(limits, "machineConnections", 512),
      .per_second = json_uint(limits, "perSecond", 50),
      .bytes_per_hour = json_uint(limits, "bytesPerHour", UINT64_C(8) << 30),
      .idle_ms = json_uint(limits, "idleMs", 300 * 1000),
      .wait_ms = json_uint(limits, "waitMs", 10 * 1000),
  };
}

/* A connection keeps the client that made it. */
static void drop_client(struct http_client **client) {
  http_client_release(*client);
  *client = NULL;
}

void egress_configure(struct egress *self, const cJSON *rules) {
  if (!cJSON_Compare(json_member(self->rules, "proxy"), json_member(rules, "proxy"), true)) {
    drop_client(&self->proxied);
  }
  cJSON_Delete(self->rules);
  self->rules = cJSON_IsObject(rules) ? cJSON_Duplicate(rules, true) : NULL;
  self->limits = read_limits(json_member(rules, "limits"));
  self->own_expiry_ms = 0;
  if (!self->rules) drop_client(&self->direct);
  list_for_each (node, &self->streams) {
    proxy_stream_review(container_of(node, struct proxy_stream, in_egress));
  }
}

void egress_free(struct egress *self) {
  egress_configure(self, NULL);
  free(self->own);
  free(self);
}

static const cJSON *hosts_of(const struct egress *self, const char *conversation) {
  return json_member(json_member(self->rules, "conversations"), conversation);
}

bool egress_has_hosts(const struct egress *self, const char *conversation) {
  return cJSON_GetArrayItem(json_member(self->rules, "hosts"), 0) ||
         cJSON_GetArrayItem(hosts_of(self, conversation), 0);
}

bool egress_allows_host(const struct egress_meter *meter, const struct destination *wanted) {
  return hosts_allow(json_member(meter->egress->rules, "hosts"), wanted) ||
         hosts_allow(hosts_of(meter->egress, meter->owner.conversation), wanted);
}

static bool know_own_addresses(struct egress *self) {
  uint64_t now_ms = uv_now(self->driver->loop);
  if (now_ms < self->own_expiry_ms) return true;
  uv_interface_address_t *interfaces;
  int count;
  if (uv_interface_addresses(&interfaces, &count) < 0) return false;
  self->own = memory_resize(self->own, ((size_t)count + 1) * sizeof *self->own);
  self->own_count = 0;
  for (int i = 0; i < count; i++) {
    self->own_count += address_from_sockaddr(&self->own[self->own_count],
                                             (const struct sockaddr *)&interfaces[i].address);
  }
  uv_free_interface_addresses(interfaces, count);
  self->own_expiry_ms = now_ms + OWN_ADDRESSES_LIFE_MS;
  return true;
}

bool egress_allows_address(struct egress *self, const struct address *address) {
  const cJSON *opened = json_member(self->rules, "addresses");
  /* Where the system will not list its addresses, any address may be one of them. */
  if (!know_own_addresses(self)) return address_is_allowed(address, opened, address, 1);
  return address_is_allowed(address, opened, self->own, self->own_count);
}

struct http_client *egress_client(struct egress *self, const struct destination *wanted) {
  const cJSON *proxy = json_member(self->rules, "proxy");
  struct http_route route = {0};
  if (wanted && !bypass_has(json_member(proxy, "bypass"), wanted)) {
    route.proxy = json_string(proxy, "url", NULL);
  }
  if (route.proxy) route.authorities = json_string(proxy, "authorities", NULL);
  struct http_client **client = route.proxy ? &self->proxied : &self->direct;
  if (!*client) *client = http_client_new(self->driver, &route);
  return *client;
}
