#include "runner/os/program.h"

/* Whoever starts a runner names it by its absolute path. */
const char *program_path(const char *first_argument) {
  return first_argument;
}
