#include "runner/confine/os/linux/filter.h"

#include <stdlib.h>
#include <sys/prctl.h>

enum { MODE_FILTER = 2 };

void filter_emit(struct filter *filter, uint16_t code, uint32_t operand) {
  if (filter->length == MAX_INSTRUCTIONS) abort();
  filter->instructions[filter->length++] = (struct instruction){.code = code, .operand = operand};
}

unsigned short filter_begin_if(struct filter *filter, uint16_t test, uint32_t operand) {
  filter_emit(filter, test, operand);
  return filter->length;
}

void filter_end_if(struct filter *filter, unsigned short start) {
  if (filter->length - start > UINT8_MAX) abort();
  filter->instructions[start - 1].skip_if_false = (uint8_t)(filter->length - start);
}

void filter_return_if(struct filter *filter, uint16_t test, uint32_t operand, uint32_t verdict) {
  unsigned short start = filter_begin_if(filter, test, operand);
  filter_emit(filter, RETURN, verdict);
  filter_end_if(filter, start);
}

bool filter_install(const struct filter *filter) {
  return prctl(PR_SET_SECCOMP, (long)MODE_FILTER, filter, 0L, 0L) == 0;
}
