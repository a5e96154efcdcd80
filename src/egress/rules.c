#include "egress/rules.h"

#include <string.h>

#include "core/attributes.h"

enum { MAX_LABEL_LENGTH = 63, MAX_PORT = 65535, HTTP_PORT = 80, HTTPS_PORT = 443 };

static const char *const metadata_ranges[] = {
    "169.254.0.0/16", "100.100.100.200", "168.63.129.16",
    "192.0.0.192",    "fd00:ec2::/32",   "fd20:ce::254",
};

/* With those, all that is not public. Of IPv6 only 2000::/3 has been handed out. */
static const char *const reserved_ranges[] = {
    "0.0.0.0/8",       "10.0.0.0/8",     "100.64.0.0/10",  "127.0.0.0/8",    "172.16.0.0/12",
    "192.0.0.0/24",    "192.0.2.0/24",   "192.88.99.0/24", "192.168.0.0/16", "198.18.0.0/15",
    "198.51.100.0/24", "203.0.113.0/24", "224.0.0.0/3",    "::/3",           "4000::/2",
    "8000::/1",        "2001::/23",      "2001:db8::/32",  "3fff::/20",
};

/* NAT64 and 6to4, with the byte at which each holds an IPv4 address. */
static const struct {
  const char *range;
  size_t at;
} ipv4_carriers[] = {{"64:ff9b::/96", 12}, {"2002::/16", 2}};

static bool parse_port(unsigned *port, const char *text, size_t length) {
  *port = 0;
  if (length == 0) return true;
  if (text[0] != ':') return false;
  for (size_t i = 1; i < length; i++) {
    if (text[i] < '0' || text[i] > '9') return false;
    *port = *port * 10 + (unsigned)(text[i] - '0');
    if (*port > MAX_PORT) return false;
  }
  return *port > 0;
}

static bool is_name(const char *host) {
  for (const char *label = host;; label++) {
    size_t length = strspn(label, "abcdefghijklmnopqrstuvwxyz0123456789-_");
    if (length == 0 || length > MAX_LABEL_LENGTH) return false;
    if (!label[length]) return strspn(label, "0123456789") < length && strncmp(label, "0x", 2) != 0;
    label += length;
    if (*label != '.') return false;
  }
}

bool destination_parse(struct destination *self, const char *text, size_t length) {
  *self = (struct destination){0};
  if (length == 0 || memchr(text, '\0', length)) return false;
  bool has_brackets = text[0] == '[';
  const char *start = text + has_brackets, *end = text + length;
  const char *after = memchr(text, has_brackets ? ']' : ':', length);
  if (!after && has_brackets) return false;
  size_t host_length = (size_t)((after ? after : end) - start);
  const char *port = start + host_length + has_brackets;
  if (!has_brackets && host_length > 0 && start[host_length - 1] == '.') host_length--;
  if (host_length > MAX_HOST_LENGTH || !parse_port(&self->port, port, (size_t)(end - port))) {
    return false;
  }
  for (size_t i = 0; i < host_length; i++) {
    self->host[i] = (char)(start[i] >= 'A' && start[i] <= 'Z' ? start[i] - 'A' + 'a' : start[i]);
  }
  if (has_brackets && !strchr(self->host, ':')) return false;
  struct address address;
  self->is_address = address_parse(&address, self->host);
  if (self->is_address) address_format(&address, self->host);
  return self->is_address || is_name(self->host);
}

static bool is_below(const struct destination *wanted, const struct destination *parent) {
  size_t length = strlen(wanted->host), parent_length = strlen(parent->host);
  if (wanted->is_address || parent->is_address || length <= parent_length) return false;
  const char *tail = wanted->host + length - parent_length;
  return tail[-1] == '.' && strcmp(tail, parent->host) == 0;
}

static const char *text_of(const cJSON *entry) {
  return cJSON_IsString(entry) ? entry->valuestring : "";
}

bool hosts_allow(const cJSON *hosts, const struct destination *wanted) {
  const cJSON *entry;
  cJSON_ArrayForEach (entry, hosts) {
    const char *text = text_of(entry);
    bool is_wildcard = strncmp(text, "*.", 2) == 0;
    if (is_wildcard) text += 2;
    struct destination listed;
    if (!destination_parse(&listed, text, strlen(text))) continue;
    bool has_port = listed.port ? wanted->port == listed.port
                                : wanted->port == HTTP_PORT || wanted->port == HTTPS_PORT;
    bool has_host = is_wildcard ? is_below(wanted, &listed) : !strcmp(wanted->host, listed.host);
    if (has_port && has_host) return true;
  }
  return false;
}

static bool is_in(const char *text, const struct address *address, struct address_range *range) {
  return address_range_parse(range, text) && address_range_has(range, address);
}

bool bypass_has(const cJSON *bypass, const struct destination *wanted) {
  struct address address;
  bool is_address = address_parse(&address, wanted->host);
  const cJSON *entry;
  cJSON_ArrayForEach (entry, bypass) {
    const char *text = text_of(entry);
    struct address_range range;
    if (strcmp(text, "*") == 0 || (is_address && is_in(text, &address, &range))) return true;
    text += strspn(text, "*.");
    struct destination listed;
    if (!destination_parse(&listed, text, strlen(text))) continue;
    if (listed.port && listed.port != wanted->port) continue;
    if (strcmp(wanted->host, listed.host) == 0 || is_below(wanted, &listed)) return true;
  }
  return false;
}

/* Where a packet for it ends up. */
static struct address unwrap(const struct address *address) {
  struct address_range range;
  for (size_t i = 0; i < COUNT_OF(ipv4_carriers); i++) {
    if (is_in(ipv4_carriers[i].range, address, &range)) {
      return address_from_ipv4(address->bytes + ipv4_carriers[i].at);
    }
  }
  return *address;
}

static bool is_opened(const cJSON *opened, const struct address *address, unsigned min_bits) {
  const cJSON *entry;
  cJSON_ArrayForEach (entry, opened) {
    struct address_range range;
    if (is_in(text_of(entry), address, &range) && range.bits >= min_bits) return true;
  }
  return false;
}

bool address_is_allowed(const struct address *given, const cJSON *opened, const struct address *own,
                        size_t own_count) {
  struct address address = unwrap(given);
  struct address_range range;
  for (size_t i = 0; i < COUNT_OF(metadata_ranges); i++) {
    if (is_in(metadata_ranges[i], &address, &range)) return is_opened(opened, &address, range.bits);
  }
  if (is_opened(opened, &address, 0)) return true;
  for (size_t i = 0; i < COUNT_OF(reserved_ranges); i++) {
    if (is_in(reserved_ranges[i], &address, &range)) return false;
  }
  for (size_t i = 0; i < own_count; i++) {
    if (address_equals(&own[i], given) || address_equals(&own[i], &address)) return false;
  }
  return true;
}
