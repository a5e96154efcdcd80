/* The kernel's structures are spelled out here because musl comes without its headers. */
#include "runner/confine/os/linux/privileges.h"

#include <errno.h>
#include <netinet/in.h>
#include <stdint.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "core/attributes.h"
#include "runner/confine/os/linux/filter.h"

enum { CAPABILITY_VERSION_3 = 0x20080522, CAPABILITY_DAC_OVERRIDE = 1 << 1 };

struct capability_header {
  uint32_t version;
  int pid;
};

struct capability_sets {
  uint32_t effective, permitted, inheritable;
};

bool privileges_drop_capabilities(void) {
  struct capability_header header = {.version = CAPABILITY_VERSION_3};
  struct capability_sets held[2] = {0}, kept[2] = {0};
  if (syscall(SYS_capget, &header, held) != 0) return false;
  kept[0].effective = kept[0].permitted = held[0].permitted & CAPABILITY_DAC_OVERRIDE;
  return syscall(SYS_capset, &header, kept) == 0;
}

enum { REFUSE = FAIL_WITH | EACCES, PRETEND_MISSING = FAIL_WITH | ENOSYS };

enum {
  CALL_IO_URING_SETUP = 425,
  FIRST_X32_CALL = 0x40000000,
  NO_CALL = FIRST_X32_CALL - 1,
};

/* A 64-bit kernel also runs 32-bit programs, whose calls have other numbers. */
static const struct architecture {
  uint32_t id, socket, socketpair, socketcall, sendto, sendmsg, sendmmsg, truncate, wide_truncate;
} architectures[] = {
    {ARCHITECTURE_X64, 41, 53, NO_CALL, 44, 46, 307, 76, NO_CALL},
    {ARCHITECTURE_IA32, 359, 360, 102, 369, 370, 345, 92, 193},
    {ARCHITECTURE_ARM64, 198, 199, NO_CALL, 206, 211, 269, 45, NO_CALL},
    {ARCHITECTURE_ARM, 281, 288, NO_CALL, 290, 296, 374, 92, 193},
};

/* MPTCP and SMC fall back to plain TCP. Programs that try them first fall back as well. */
static void guard_protocols(struct filter *filter) {
  filter_return_if(filter, JUMP_IF_EQUAL, AF_UNIX, ALLOW);
  filter_return_if(filter, JUMP_IF_EQUAL, AF_NETLINK, ALLOW);
  static const uint32_t families[] = {AF_INET, AF_INET6};
  for (size_t i = 0; i < COUNT_OF(families); i++) {
    unsigned short start = filter_begin_if(filter, JUMP_IF_EQUAL, families[i]);
    filter_emit(filter, LOAD, at_argument(1));
    filter_emit(filter, AND, SOCKET_TYPE_MASK);
    filter_return_if(filter, JUMP_IF_EQUAL, SOCK_DGRAM, ALLOW);
    filter_emit(filter, LOAD, at_argument(2));
    filter_return_if(filter, JUMP_IF_EQUAL, 0, ALLOW);
    filter_return_if(filter, JUMP_IF_EQUAL, IPPROTO_TCP, ALLOW);
    filter_emit(filter, RETURN, FAIL_WITH | EPROTONOSUPPORT);
    filter_end_if(filter, start);
  }
  filter_emit(filter, RETURN, FAIL_WITH | EAFNOSUPPORT);
}

static void guard_socket(struct filter *filter, uint32_t call, struct refusals refusals) {
  unsigned short start = filter_begin_if(filter, JUMP_IF_EQUAL, call);
  filter_emit(filter, LOAD, at_argument(0));
  if (refusals.unix_sockets) filter_return_if(filter, JUMP_IF_EQUAL, AF_UNIX, REFUSE);
  if (refusals.unchecked_tcp)
    guard_protocols(filter);
  else
    filter_emit(filter, RETURN, ALLOW);
  filter_end_if(filter, start);
}

/* Programs talk to their children over pairs. Only a datagram pair can be aimed elsewhere. */
static void guard_socketpair(struct filter *filter, uint32_t call) {
  unsigned short start = filter_begin_if(filter, JUMP_IF_EQUAL, call);
  filter_emit(filter, LOAD, at_argument(1));
  filter_emit(filter, AND, SOCKET_TYPE_MASK);
  filter_return_if(filter, JUMP_IF_EQUAL, SOCK_STREAM, ALLOW);
  filter_return_if(filter, JUMP_IF_EQUAL, SOCK_SEQPACKET, ALLOW);
  filter_emit(filter, RETURN, REFUSE);
  filter_end_if(filter, start);
}

/* With this flag, sending connects, and connect() is never called. */
static void guard_fast_open(struct filter *filter, uint32_t call, uint32_t flags_index) {
  unsigned short start = filter_begin_if(filter, JUMP_IF_EQUAL, call);
  filter_emit(filter, LOAD, at_argument(flags_index));
  filter_return_if(filter, JUMP_IF_ANY_BIT, MSG_FASTOPEN, FAIL_WITH | EOPNOTSUPP);
  filter_emit(filter, RETURN, ALLOW);
  filter_end_if(filter, start);
}

static void guard_calls(struct filter *filter, const struct architecture *calls,
                        struct refusals refusals) {
  filter_emit(filter, LOAD, AT_NUMBER);
  filter_return_if(filter, JUMP_IF_AT_LEAST, FIRST_X32_CALL, PRETEND_MISSING);
  /* The arguments of these lie in memory, where a filter cannot look. */
  filter_return_if(filter, JUMP_IF_EQUAL, calls->socketcall, REFUSE);
  filter_return_if(filter, JUMP_IF_EQUAL, CALL_IO_URING_SETUP, PRETEND_MISSING);

  guard_socket(filter, calls->socket, refusals);
  if (refusals.unix_sockets) guard_socketpair(filter, calls->socketpair);
  if (refusals.unchecked_tcp) {
    guard_fast_open(filter, calls->sendto, 3);
    guard_fast_open(filter, calls->sendmsg, 2);
    guard_fast_open(filter, calls->sendmmsg, 3);
  }
  if (refusals.truncate) {
    filter_return_if(filter, JUMP_IF_EQUAL, calls->truncate, REFUSE);
    filter_return_if(filter, JUMP_IF_EQUAL, calls->wide_truncate, REFUSE);
  }
  filter_emit(filter, RETURN, ALLOW);
}

bool privileges_filter_calls(struct refusals refusals) {
  if (!refusals.truncate && !refusals.unix_sockets && !refusals.unchecked_tcp) return true;
  struct instruction instructions[MAX_INSTRUCTIONS];
  struct filter filter = {.instructions = instructions};
  filter_emit(&filter, LOAD, AT_ARCHITECTURE);
  for (size_t i = 0; i < COUNT_OF(architectures); i++) {
    unsigned short start = filter_begin_if(&filter, JUMP_IF_EQUAL, architectures[i].id);
    guard_calls(&filter, &architectures[i], refusals);
    filter_end_if(&filter, start);
  }
  filter_emit(&filter, RETURN, PRETEND_MISSING);
  return filter_install(&filter);
}
