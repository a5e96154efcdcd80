/* The kernel's structures are spelled out here because musl comes without its headers. */
#include "runner/confine/os/linux/privileges.h"

#include <errno.h>
#include <netinet/in.h>
#include <stdint.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "core/attributes.h"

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

/* Classic BPF, over struct seccomp_data on a little-endian machine. */
enum { LOAD = 0x20, AND = 0x54, RETURN = 0x06 };
enum { JUMP_IF_EQUAL = 0x15, JUMP_IF_AT_LEAST = 0x35, JUMP_IF_ANY_BIT = 0x45 };
enum { AT_NUMBER = 0, AT_ARCHITECTURE = 4, AT_ARGUMENTS = 16 };
enum { ALLOW = 0x7fff0000, FAIL_WITH = 0x00050000 };
enum { REFUSE = FAIL_WITH | EACCES, PRETEND_MISSING = FAIL_WITH | ENOSYS };
enum { MODE_FILTER = 2, MAX_INSTRUCTIONS = 400 };

enum {
  CALL_IO_URING_SETUP = 425,
  FIRST_X32_CALL = 0x40000000,
  NO_CALL = FIRST_X32_CALL - 1,
  SOCKET_TYPE_MASK = 0xf,
};

/* A 64-bit kernel also runs 32-bit programs, whose calls have other numbers. */
static const struct architecture {
  uint32_t id, socket, socketpair, socketcall, sendto, sendmsg, sendmmsg, truncate, wide_truncate;
} architectures[] = {
    {0xC000003E /* x64 */, 41, 53, NO_CALL, 44, 46, 307, 76, NO_CALL},
    {0x40000003 /* ia32 */, 359, 360, 102, 369, 370, 345, 92, 193},
    {0xC00000B7 /* arm64 */, 198, 199, NO_CALL, 206, 211, 269, 45, NO_CALL},
    {0x40000028 /* arm */, 281, 288, NO_CALL, 290, 296, 374, 92, 193},
};

struct instruction {
  uint16_t code;
  uint8_t skip_if_true, skip_if_false;
  uint32_t operand;
};

struct filter {
  unsigned short length;
  struct instruction *instructions;
};

/* Of its lower half, which is all of an int. */
static uint32_t at_argument(uint32_t index) {
  return AT_ARGUMENTS + index * (uint32_t)sizeof(uint64_t);
}

static void emit(struct filter *filter, uint16_t code, uint32_t operand) {
  filter->instructions[filter->length++] = (struct instruction){.code = code, .operand = operand};
}

/* What is emitted until end_if() runs only if the test holds, and must end in a return. */
static unsigned short begin_if(struct filter *filter, uint16_t test, uint32_t operand) {
  emit(filter, test, operand);
  return filter->length;
}

static void end_if(struct filter *filter, unsigned short start) {
  filter->instructions[start - 1].skip_if_false = (uint8_t)(filter->length - start);
}

static void return_if(struct filter *filter, uint16_t test, uint32_t operand, uint32_t verdict) {
  unsigned short start = begin_if(filter, test, operand);
  emit(filter, RETURN, verdict);
  end_if(filter, start);
}

/* MPTCP and SMC fall back to plain TCP. Programs that try them first fall back as well. */
static void guard_protocols(struct filter *filter) {
  return_if(filter, JUMP_IF_EQUAL, AF_UNIX, ALLOW);
  return_if(filter, JUMP_IF_EQUAL, AF_NETLINK, ALLOW);
  static const uint32_t families[] = {AF_INET, AF_INET6};
  for (size_t i = 0; i < COUNT_OF(families); i++) {
    unsigned short start = begin_if(filter, JUMP_IF_EQUAL, families[i]);
    emit(filter, LOAD, at_argument(1));
    emit(filter, AND, SOCKET_TYPE_MASK);
    return_if(filter, JUMP_IF_EQUAL, SOCK_DGRAM, ALLOW);
    emit(filter, LOAD, at_argument(2));
    return_if(filter, JUMP_IF_EQUAL, 0, ALLOW);
    return_if(filter, JUMP_IF_EQUAL, IPPROTO_TCP, ALLOW);
    emit(filter, RETURN, FAIL_WITH | EPROTONOSUPPORT);
    end_if(filter, start);
  }
  emit(filter, RETURN, FAIL_WITH | EAFNOSUPPORT);
}

static void guard_socket(struct filter *filter, uint32_t call, struct refusals refusals) {
  unsigned short start = begin_if(filter, JUMP_IF_EQUAL, call);
  emit(filter, LOAD, at_argument(0));
  if (refusals.unix_sockets) return_if(filter, JUMP_IF_EQUAL, AF_UNIX, REFUSE);
  if (refusals.unchecked_tcp)
    guard_protocols(filter);
  else
    emit(filter, RETURN, ALLOW);
  end_if(filter, start);
}

/* Programs talk to their children over pairs. Only a datagram pair can be aimed elsewhere. */
static void guard_socketpair(struct filter *filter, uint32_t call) {
  unsigned short start = begin_if(filter, JUMP_IF_EQUAL, call);
  emit(filter, LOAD, at_argument(1));
  emit(filter, AND, SOCKET_TYPE_MASK);
  return_if(filter, JUMP_IF_EQUAL, SOCK_STREAM, ALLOW);
  return_if(filter, JUMP_IF_EQUAL, SOCK_SEQPACKET, ALLOW);
  emit(filter, RETURN, REFUSE);
  end_if(filter, start);
}

/* With this flag, sending connects, and connect() is never called. */
static void guard_fast_open(struct filter *filter, uint32_t call, uint32_t flags_index) {
  unsigned short start = begin_if(filter, JUMP_IF_EQUAL, call);
  emit(filter, LOAD, at_argument(flags_index));
  return_if(filter, JUMP_IF_ANY_BIT, MSG_FASTOPEN, FAIL_WITH | EOPNOTSUPP);
  emit(filter, RETURN, ALLOW);
  end_if(filter, start);
}

static void guard_calls(struct filter *filter, const struct architecture *calls,
                        struct refusals refusals) {
  emit(filter, LOAD, AT_NUMBER);
  return_if(filter, JUMP_IF_AT_LEAST, FIRST_X32_CALL, PRETEND_MISSING);
  /* The arguments of these lie in memory, where a filter cannot look. */
  return_if(filter, JUMP_IF_EQUAL, calls->socketcall, REFUSE);
  return_if(filter, JUMP_IF_EQUAL, CALL_IO_URING_SETUP, PRETEND_MISSING);

  guard_socket(filter, calls->socket, refusals);
  if (refusals.unix_sockets) guard_socketpair(filter, calls->socketpair);
  if (refusals.unchecked_tcp) {
    guard_fast_open(filter, calls->sendto, 3);
    guard_fast_open(filter, calls->sendmsg, 2);
    guard_fast_open(filter, calls->sendmmsg, 3);
  }
  if (refusals.truncate) {
    return_if(filter, JUMP_IF_EQUAL, calls->truncate, REFUSE);
    return_if(filter, JUMP_IF_EQUAL, calls->wide_truncate, REFUSE);
  }
  emit(filter, RETURN, ALLOW);
}

bool privileges_filter_calls(struct refusals refusals) {
  if (!refusals.truncate && !refusals.unix_sockets && !refusals.unchecked_tcp) return true;
  struct instruction instructions[MAX_INSTRUCTIONS];
  struct filter filter = {.instructions = instructions};
  emit(&filter, LOAD, AT_ARCHITECTURE);
  for (size_t i = 0; i < COUNT_OF(architectures); i++) {
    unsigned short start = begin_if(&filter, JUMP_IF_EQUAL, architectures[i].id);
    guard_calls(&filter, &architectures[i], refusals);
    end_if(&filter, start);
  }
  emit(&filter, RETURN, PRETEND_MISSING);
  return prctl(PR_SET_SECCOMP, (long)MODE_FILTER, &filter, 0L, 0L) == 0;
}
