/* The kernel's structures are spelled out here because musl comes without its headers. */
#include "runner/confine/os/linux/privileges.h"

#include <errno.h>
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
enum { LOAD = 0x20, AND = 0x54, JUMP_IF_EQUAL = 0x15, JUMP_IF_AT_LEAST = 0x35, RETURN = 0x06 };
enum { AT_NUMBER = 0, AT_ARCHITECTURE = 4, AT_FIRST_ARGUMENT = 16, AT_SECOND_ARGUMENT = 24 };
enum { ALLOW = 0x7fff0000, REFUSE = 0x00050000 | EACCES, PRETEND_MISSING = 0x00050000 | ENOSYS };
enum { MODE_FILTER = 2, MAX_INSTRUCTIONS = 160 };

enum {
  CALL_IO_URING_SETUP = 425, /* a ring can make sockets without a system call */
  FIRST_X32_CALL = 0x40000000,
  NO_CALL = FIRST_X32_CALL - 1,
  SOCKET_TYPE_MASK = 0xf,
};

/* A 64-bit kernel also runs 32-bit programs, whose calls have other numbers. */
static const struct architecture {
  uint32_t id, socket, socketpair, socketcall, truncate, wide_truncate;
} architectures[] = {
    {0xC000003E /* x64 */, 41, 53, NO_CALL, 76, NO_CALL},
    {0x40000003 /* ia32 */, 359, 360, 102, 92, 193},
    {0xC00000B7 /* arm64 */, 198, 199, NO_CALL, 45, NO_CALL},
    {0x40000028 /* arm */, 281, 288, NO_CALL, 92, 193},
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

static void guard_sockets(struct filter *filter, const struct architecture *calls) {
  unsigned short start = begin_if(filter, JUMP_IF_EQUAL, calls->socket);
  emit(filter, LOAD, AT_FIRST_ARGUMENT);
  return_if(filter, JUMP_IF_EQUAL, AF_UNIX, REFUSE);
  emit(filter, RETURN, ALLOW);
  end_if(filter, start);

  /* Programs talk to their children over pairs. Only a datagram pair can be aimed elsewhere. */
  start = begin_if(filter, JUMP_IF_EQUAL, calls->socketpair);
  emit(filter, LOAD, AT_SECOND_ARGUMENT);
  emit(filter, AND, SOCKET_TYPE_MASK);
  return_if(filter, JUMP_IF_EQUAL, SOCK_STREAM, ALLOW);
  return_if(filter, JUMP_IF_EQUAL, SOCK_SEQPACKET, ALLOW);
  emit(filter, RETURN, REFUSE);
  end_if(filter, start);

  /* Its arguments lie in memory, where a filter cannot look. */
  return_if(filter, JUMP_IF_EQUAL, calls->socketcall, REFUSE);
  return_if(filter, JUMP_IF_EQUAL, CALL_IO_URING_SETUP, PRETEND_MISSING);
}

bool privileges_filter_calls(bool refuse_truncate) {
  struct instruction instructions[MAX_INSTRUCTIONS];
  struct filter filter = {.instructions = instructions};
  emit(&filter, LOAD, AT_ARCHITECTURE);
  for (size_t i = 0; i < COUNT_OF(architectures); i++) {
    const struct architecture *calls = &architectures[i];
    unsigned short start = begin_if(&filter, JUMP_IF_EQUAL, calls->id);
    emit(&filter, LOAD, AT_NUMBER);
    return_if(&filter, JUMP_IF_AT_LEAST, FIRST_X32_CALL, PRETEND_MISSING);
    guard_sockets(&filter, calls);
    if (refuse_truncate) {
      return_if(&filter, JUMP_IF_EQUAL, calls->truncate, REFUSE);
      return_if(&filter, JUMP_IF_EQUAL, calls->wide_truncate, REFUSE);
    }
    emit(&filter, RETURN, ALLOW);
    end_if(&filter, start);
  }
  emit(&filter, RETURN, PRETEND_MISSING);
  return prctl(PR_SET_SECCOMP, (long)MODE_FILTER, &filter, 0L, 0L) == 0;
}
