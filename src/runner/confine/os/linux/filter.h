/* Builds a seccomp filter. All of it is safe after vfork(). The kernel's structures are spelled out
 * here because musl comes without its headers. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Classic BPF, over struct seccomp_data on a little-endian machine. */
enum { LOAD = 0x20, AND = 0x54, RETURN = 0x06 };
enum { JUMP_IF_EQUAL = 0x15, JUMP_IF_AT_LEAST = 0x35, JUMP_IF_ANY_BIT = 0x45 };
enum { AT_NUMBER = 0, AT_ARCHITECTURE = 4, AT_ARGUMENTS = 16 };
enum { ALLOW = 0x7fff0000, FAIL_WITH = 0x00050000 };
enum { MAX_INSTRUCTIONS = 1024, SOCKET_TYPE_MASK = 0xf };

#define ARCHITECTURE_X64 0xC000003EU
#define ARCHITECTURE_IA32 0x40000003U
#define ARCHITECTURE_ARM64 0xC00000B7U
#define ARCHITECTURE_ARM 0x40000028U

struct instruction {
  uint16_t code;
  uint8_t skip_if_true, skip_if_false;
  uint32_t operand;
};

struct filter {
  unsigned short length;
  struct instruction *instructions; /* room for MAX_INSTRUCTIONS */
};

/* Of its lower half, which is all of an int. */
static inline uint32_t at_argument(uint32_t index) {
  return AT_ARGUMENTS + index * (uint32_t)sizeof(uint64_t);
}

void filter_emit(struct filter *, uint16_t code, uint32_t operand);
/* What is emitted until filter_end_if() runs only if the test holds. It must end in a return, and
 * be at most 255 instructions. */
unsigned short filter_begin_if(struct filter *, uint16_t test, uint32_t operand);
void filter_end_if(struct filter *, unsigned short start);
void filter_return_if(struct filter *, uint16_t test, uint32_t operand, uint32_t verdict);
/* Needs no_new_privs. On failure, errno is set. */
bool filter_install(const struct filter *);
