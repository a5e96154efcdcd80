#include "runner/confine/os/preallocation.h"

#include <errno.h>

#include "core/attributes.h"
#include "runner/confine/os/linux/filter.h"

enum { PUNCH_HOLE = 0x02 };

static const struct {
  uint32_t architecture, number;
} FALLOCATE[] = {
    {ARCHITECTURE_X64, 285},
    {ARCHITECTURE_IA32, 324},
    {ARCHITECTURE_ARM64, 47},
    {ARCHITECTURE_ARM, 352},
};

void preallocation_forbid(void) {
  static bool is_done;
  if (is_done) return;
  is_done = true;
  struct instruction instructions[MAX_INSTRUCTIONS];
  struct filter filter = {.instructions = instructions};
  filter_emit(&filter, LOAD, AT_ARCHITECTURE);
  for (size_t i = 0; i < COUNT_OF(FALLOCATE); i++) {
    unsigned short on_this = filter_begin_if(&filter, JUMP_IF_EQUAL, FALLOCATE[i].architecture);
    filter_emit(&filter, LOAD, AT_NUMBER);
    unsigned short is_call = filter_begin_if(&filter, JUMP_IF_EQUAL, FALLOCATE[i].number);
    filter_emit(&filter, LOAD, at_argument(1));
    filter_return_if(&filter, JUMP_IF_ANY_BIT, PUNCH_HOLE, ALLOW);
    filter_emit(&filter, RETURN, FAIL_WITH | EOPNOTSUPP);
    filter_end_if(&filter, is_call);
    filter_emit(&filter, RETURN, ALLOW);
    filter_end_if(&filter, on_this);
  }
  filter_emit(&filter, RETURN, ALLOW);
  (void)filter_install(&filter);
}
