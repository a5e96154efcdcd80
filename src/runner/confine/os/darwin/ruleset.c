/* macOS has a sandbox, but its rules are in a language that Apple neither documents nor supports.
 * So no ruleset is ever made, and nothing can call the other functions. */
#include "runner/confine/os/ruleset.h"

#include <stdlib.h>

struct ruleset *ruleset_new(struct error *error) {
  error_set_reason(error, FAIL_UNSUPPORTED, "confine.macos",
                   "confine commands: macOS offers no supported way");
  return NULL;
}

void ruleset_free(struct ruleset *ruleset) {
  (void)ruleset;
  abort();
}

void ruleset_allow(struct ruleset *ruleset, const char *path, enum grant grant) {
  (void)ruleset, (void)path, (void)grant;
  abort();
}

void ruleset_watch(struct ruleset *ruleset, const char *folder) {
  (void)ruleset, (void)folder;
  abort();
}

bool ruleset_is_current(const struct ruleset *ruleset) {
  (void)ruleset;
  abort();
}

int ruleset_share(const struct ruleset *ruleset, struct error *error) {
  (void)ruleset, (void)error;
  abort();
}
