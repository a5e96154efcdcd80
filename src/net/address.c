#include "net/address.h"

#include <stdlib.h>
#include <string.h>

enum { IPV4_BYTES = 4, IPV4_AT = ADDRESS_BYTES - IPV4_BYTES };

static const struct address mapped = {{[10] = 0xff, [11] = 0xff}};

struct address address_from_ipv4(const uint8_t bytes[4]) {
  struct address address = mapped;
  memcpy(address.bytes + IPV4_AT, bytes, IPV4_BYTES);
  return address;
}

bool address_parse(struct address *address, const char *text) {
  if (strchr(text, '%')) return false; /* libuv would drop the zone */
  if (strchr(text, ':')) return uv_inet_pton(AF_INET6, text, address->bytes) == 0;
  *address = mapped;
  return uv_inet_pton(AF_INET, text, address->bytes + IPV4_AT) == 0;
}

bool address_from_sockaddr(struct address *address, const struct sockaddr *socket_address) {
  const uint8_t *bytes = (const uint8_t *)socket_address;
  if (socket_address->sa_family == AF_INET) {
    *address = address_from_ipv4(bytes + offsetof(struct sockaddr_in, sin_addr));
    return true;
  }
  if (socket_address->sa_family != AF_INET6) return false;
  memcpy(address->bytes, bytes + offsetof(struct sockaddr_in6, sin6_addr), ADDRESS_BYTES);
  return true;
}

bool address_is_ipv4(const struct address *address) {
  return memcmp(address->bytes, mapped.bytes, IPV4_AT) == 0;
}

bool address_equals(const struct address *address, const struct address *other) {
  return memcmp(address->bytes, other->bytes, ADDRESS_BYTES) == 0;
}

void address_format(const struct address *address, char text[ADDRESS_TEXT_BYTES]) {
  if (address_is_ipv4(address)) {
    uv_inet_ntop(AF_INET, address->bytes + IPV4_AT, text, ADDRESS_TEXT_BYTES);
  } else {
    uv_inet_ntop(AF_INET6, address->bytes, text, ADDRESS_TEXT_BYTES);
  }
}

bool address_range_parse(struct address_range *range, const char *text) {
  char start[ADDRESS_TEXT_BYTES] = {0};
  size_t length = strcspn(text, "/");
  if (length >= sizeof start) return false;
  memcpy(start, text, length);
  if (!address_parse(&range->start, start)) return false;
  range->bits = ADDRESS_BYTES * 8;
  if (!text[length]) return true;
  const char *digits = text + length + 1;
  size_t count = strspn(digits, "0123456789");
  if (count == 0 || count > 3 || digits[count]) return false;
  range->bits = (unsigned)strtoul(digits, NULL, 10) + (strchr(start, ':') ? 0 : IPV4_AT * 8);
  return range->bits <= ADDRESS_BYTES * 8;
}

bool address_range_has(const struct address_range *range, const struct address *address) {
  if (address_is_ipv4(address) && range->bits < IPV4_AT * 8) return false;
  size_t whole = range->bits / 8;
  unsigned rest = range->bits % 8;
  if (memcmp(range->start.bytes, address->bytes, whole) != 0) return false;
  return rest == 0 || (range->start.bytes[whole] ^ address->bytes[whole]) >> (8 - rest) == 0;
}
