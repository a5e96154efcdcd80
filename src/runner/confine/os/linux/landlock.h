/* The kernel's Landlock interface, which is newer than the headers of any toolchain that we use. */
#pragma once

#include <stdint.h>

/* The same on every architecture that we build for. */
enum { CALL_CREATE_RULESET = 444, CALL_ADD_RULE = 445, CALL_RESTRICT_SELF = 446 };

enum { CREATE_RULESET_VERSION = 1, RULE_PATH_BENEATH = 1, RULE_PORT = 2 };

/* The first ABI with each feature. */
enum { ABI_REFER = 2, ABI_TRUNCATE = 3, ABI_PORTS = 4, ABI_SCOPES = 6, ABI_UNIX_SOCKETS = 9 };

enum {
  ACCESS_EXECUTE = 1 << 0,
  ACCESS_WRITE_FILE = 1 << 1,
  ACCESS_READ_FILE = 1 << 2,
  ACCESS_READ_DIR = 1 << 3,
  ACCESS_MAKE_CHAR = 1 << 6,
  ACCESS_MAKE_BLOCK = 1 << 11,
  ACCESS_OF_FIRST_ABI = (1 << 13) - 1,
  ACCESS_REFER = 1 << 13,
  ACCESS_TRUNCATE = 1 << 14,
  ACCESS_RESOLVE_UNIX = 1 << 16,
};

enum { NETWORK_CONNECT_TCP = 1 << 1 };

enum { SCOPE_ABSTRACT_UNIX_SOCKET = 1 << 0, SCOPE_SIGNAL = 1 << 1 };

struct ruleset_attributes {
  uint64_t handled_files, handled_network, scoped;
};

struct port_rule {
  uint64_t allowed, port;
};

struct __attribute__((packed)) path_beneath {
  uint64_t allowed;
  int32_t parent;
};
