/* How much one sandbox may use, and how much of that the owner hears of. */
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "egress/internal.h"

enum {
  HOUR_MS = 60 * 60 * 1000,
  BURST_SECONDS = 4,
  FEW_CONNECTIONS = 4,
  FIRST_USE_BURST = 64,
  FIRST_USES_PER_SECOND = 1,
  REPORT_BURST = 32,
  REPORTS_PER_SECOND = 2,
};

static const char *const cause_names[] = {
    [CAUSE_REQUEST] = "request",
    [CAUSE_PLAIN_HTTPS] = "plain-https",
    [CAUSE_HOST] = "host",
    [CAUSE_ADDRESS] = "address",
    [CAUSE_CONNECTIONS] = "connections",
    [CAUSE_RATE] = "rate",
    [CAUSE_BYTES] = "bytes",
    [CAUSE_DNS] = "dns",
    [CAUSE_CONNECT] = "connect",
    [CAUSE_PROXY] = "proxy",
};

static uint64_t now_ms(const struct egress_meter *self) {
  return uv_now(self->egress->driver->loop);
}

static bool has_token(struct bucket *bucket, uint64_t at_ms, uint64_t per_second, uint64_t burst) {
  bucket->spent -= (double)(at_ms - bucket->at_ms) * (double)per_second / 1000;
  if (bucket->spent < 0) bucket->spent = 0;
  bucket->at_ms = at_ms;
  return bucket->spent + 1 <= (double)burst;
}

static char *key_of(const struct destination *destination) {
  return string_format("%s %u", destination->host, destination->port);
}

static bool is_recent(const struct recent *recent, const struct destination *destination) {
  char *key = key_of(destination);
  bool is_found = false;
  for (size_t i = 0; i < COUNT_OF(recent->keys) && recent->keys[i] && !is_found; i++) {
    is_found = strcmp(recent->keys[i], key) == 0;
  }
  free(key);
  return is_found;
}

static void add_recent(struct recent *recent, const struct destination *destination) {
  free(recent->keys[recent->next]);
  recent->keys[recent->next] = key_of(destination);
  recent->next = (recent->next + 1) % COUNT_OF(recent->keys);
}

struct egress_meter *egress_meter_new(struct egress *egress, const struct egress_owner *owner) {
  struct egress_meter *self = memory_alloc(sizeof *self);
  self->egress = egress;
  self->owner = *owner;
  return self;
}

void egress_meter_free(struct egress_meter *self) {
  if (!self) return;
  for (size_t i = 0; i < COUNT_OF(self->used.keys); i++) {
    free(self->used.keys[i]);
    free(self->reported.keys[i]);
  }
  free(self);
}

bool meter_count(struct egress_meter *self, size_t bytes) {
  if (now_ms(self) >= self->hour_end_ms) {
    self->hour_end_ms = now_ms(self) + HOUR_MS;
    self->bytes = 0;
  }
  self->bytes += bytes;
  return self->bytes <= self->egress->limits.bytes_per_hour;
}

/* The last quarter of a machine's connections is kept for sandboxes that have few. */
static bool has_place(const struct egress_meter *self) {
  const struct egress_limits *limits = &self->egress->limits;
  uint64_t kept = self->connections < FEW_CONNECTIONS ? 0 : limits->machine_connections / 4;
  return self->connections < limits->connections &&
         self->egress->connections + kept < limits->machine_connections;
}

enum cause meter_admit(struct egress_meter *self, const struct destination *destination) {
  uint64_t per_second = self->egress->limits.per_second;
  if (!meter_count(self, 0)) return CAUSE_BYTES;
  if (!has_place(self)) return CAUSE_CONNECTIONS;
  if (!has_token(&self->opens, now_ms(self), per_second, per_second * BURST_SECONDS)) {
    return CAUSE_RATE;
  }
  /* No first use goes unreported, so the rate of those events is bounded here. */
  if (!is_recent(&self->used, destination)) {
    if (!has_token(&self->first_uses, now_ms(self), FIRST_USES_PER_SECOND, FIRST_USE_BURST)) {
      return CAUSE_RATE;
    }
    self->first_uses.spent++;
  }
  self->opens.spent++;
  self->connections++;
  self->egress->connections++;
  return CAUSE_NONE;
}

void meter_release(struct egress_meter *self) {
  self->connections--;
  self->egress->connections--;
}

/* Repeats get only half of the burst, so a client that keeps trying one host hides no other. */
static bool may_report(struct egress_meter *self, const struct destination *destination) {
  bool is_repeat = is_recent(&self->reported, destination);
  uint64_t burst = is_repeat ? REPORT_BURST / 2 : REPORT_BURST;
  if (!has_token(&self->reports, now_ms(self), REPORTS_PER_SECOND, burst)) {
    self->dropped++;
    return false;
  }
  self->reports.spent++;
  if (!is_repeat) add_recent(&self->reported, destination);
  return true;
}

void meter_report(struct egress_meter *self, const struct destination *destination,
                  enum cause cause, const struct address *address) {
  if (cause ? !may_report(self, destination) : is_recent(&self->used, destination)) return;
  if (!cause) add_recent(&self->used, destination);
  cJSON *event = cJSON_CreateObject();
  const char *outcome = cause >= CAUSE_DNS ? "failed" : "refused";
  cJSON_AddStringToObject(event, "outcome", cause ? outcome : "allowed");
  cJSON_AddStringToObject(event, "host", destination->host);
  cJSON_AddNumberToObject(event, "port", destination->port);
  if (cause) cJSON_AddStringToObject(event, "cause", cause_names[cause]);
  if (address) {
    char text[ADDRESS_TEXT_BYTES];
    address_format(address, text);
    cJSON_AddStringToObject(event, "address", text);
  }
  if (self->dropped) cJSON_AddNumberToObject(event, "dropped", (double)self->dropped);
  self->dropped = 0;
  self->owner.on_event(self->owner.op, event);
}
