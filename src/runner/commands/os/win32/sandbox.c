/* No sandbox runs Windows, so there is no PID 1 to be and no limit to watch. */
#include <stdlib.h>

#include "runner/commands/commands.h"
#include "runner/commands/os/pressure.h"

int init_main(void) {
  return EXIT_FAILURE;
}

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
