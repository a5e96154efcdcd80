/* macOS has a sandbox, but its rules are in a language that Apple neither documents nor supports.
 */
#include "runner/confine/os/ruleset.h"

#include <stddef.h>

struct ruleset *ruleset_new(struct error *error) {
  error_set_reason(error, FAIL_UNSUPPORTED, "confine.macos",
                   "confine commands: macOS offers no supported way");
  return NULL;
}
