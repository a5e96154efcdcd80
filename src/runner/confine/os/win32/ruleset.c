#include "runner/confine/os/ruleset.h"

#include <stddef.h>

struct ruleset *ruleset_new(struct error *error) {
  error_set_reason(error, FAIL_UNSUPPORTED, "confine.windows",
                   "confine commands: this is not available on Windows");
  return NULL;
}
