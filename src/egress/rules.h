/* Which hosts and addresses a sandbox may reach. It does no I/O. A list is a JSON array of strings,
 * or NULL, and an entry that cannot be read matches nothing. */
#pragma once

#include "core/json.h"
#include "net/address.h"

enum { MAX_HOST_LENGTH = 253 };

/* Each host has one spelling: lower case, with no dot at the end, and an address as it prints. */
struct destination {
  char host[MAX_HOST_LENGTH + 1];
  unsigned port; /* 0 if none was given */
  bool is_address;
};

/* Reads `host` or `host:port`, with IPv6 in brackets. It refuses what a resolver might take for an
 * address in another notation, such as 127.1. */
bool destination_parse(struct destination *, const char *text, size_t length);

/* Entries are `host` or `*.host`, perhaps with `:port`, and otherwise for the ports 80 and 443. */
bool hosts_allow(const cJSON *hosts, const struct destination *);
/* Entries are as in NO_PROXY: `*`, a range, or a name that also stands for those below it. */
bool bypass_has(const cJSON *bypass, const struct destination *);

/* Whether it is public and none of the host's `own`, or else lies in one of the `opened` ranges. A
 * cloud's metadata service is opened only by a range that is no wider than its own. */
bool address_is_allowed(const struct address *, const cJSON *opened, const struct address *own,
                        size_t own_count);
