/* No sandbox runs Windows, so there is no PID 1 to be. */
#include <stdlib.h>

#include "runner/commands/commands.h"

int init_main(void) {
  return EXIT_FAILURE;
}
