/* No ruleset is ever made here, so only the first function is reached. */
#include "runner/confine/os/ruleset.h"

#include <stdlib.h>

struct ruleset *ruleset_new(struct error *error) {
  error_set_reason(error, FAIL_UNSUPPORTED, "confine.windows",
                   "confine commands: this is not available on Windows");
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
