/* IP addresses and ranges. It does no I/O. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <uv.h>

enum { ADDRESS_BYTES = 16, ADDRESS_TEXT_BYTES = 46 };

/* An IPv4 address is held in its mapped form, so each address has one value. */
struct address {
  uint8_t bytes[ADDRESS_BYTES];
};

/* Only four decimal numbers, or IPv6 with no brackets and no zone. */
bool address_parse(struct address *, const char *text);
/* False for another family. */
bool address_from_sockaddr(struct address *, const struct sockaddr *);
struct address address_from_ipv4(const uint8_t bytes[4]);
void address_format(const struct address *, char text[ADDRESS_TEXT_BYTES]);
bool address_is_ipv4(const struct address *);
bool address_equals(const struct address *, const struct address *);

struct address_range {
  struct address start;
  unsigned bits; /* of 128, for IPv4 too */
};

/* CIDR, or one address. */
bool address_range_parse(struct address_range *, const char *text);
/* An IPv6 range holds no IPv4 address, however wide it is. */
bool address_range_has(const struct address_range *, const struct address *);
