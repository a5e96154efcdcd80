/* Every sandbox runs Linux, so elsewhere there is no limit to watch. */
#include "runner/commands/os/pressure.h"

#include <stddef.h>

struct pressure_gauge *pressure_gauge_new(void) {
  return NULL;
}

void pressure_gauge_free(struct pressure_gauge *gauge) {
  (void)gauge;
}

struct pressure pressure_read(const struct pressure_gauge *gauge) {
  (void)gauge;
  return (struct pressure){0};
}

struct process_table pressure_read_table(const struct pressure_gauge *gauge) {
  (void)gauge;
  return (struct process_table){0};
}
